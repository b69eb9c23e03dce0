/* What the software scheduler's files share. */
#ifndef SCHEDULER_H
#define SCHEDULER_H

#include "../firmware.h"

#include <stdbool.h>

/* Other cores change it meanwhile, so it is only a hint. */
#define PEEK(place) (*(volatile __typeof__(place) *)&(place))

#define WINDOW_OFFSET(address) ((uintptr_t)(address) & ((1u << CODIR_WINDOW_BITS) - 1))

/* The worker of the core that an address names. Each lies at the same place in its scratchpad. */
static inline codir_worker *home_of(const void *address)
{
    return (void *)((uintptr_t)address - WINDOW_OFFSET(address) + WINDOW_OFFSET(codir_self));
}

static inline codir_worker *worker_of(unsigned core) { return home_of((void *)(WINDOWS | core << CODIR_WINDOW_BITS)); }

/* The next core's worker, in a ring. */
static inline codir_worker *after(codir_worker *worker)
{
    unsigned core = codir_core_of(worker) + 1;
    return worker_of(core == codir_machine.cores ? 0 : core);
}

/* What runs at every steal, or every signal to another core. It is kept together, and small. */
#define HOT __attribute__((hot, noinline))

/* Defines the stub that CODIR_SLOWLY calls. */
#define STUB(function)                                    \
    HOT __attribute__((naked)) void function##_stub(void) \
    {                                                     \
        __asm__("addi sp, sp, -64\n"                      \
                "sw t3, 60(sp)\n"                         \
                "la t3, " #function "\n"                  \
                "j codir_call_keeping");                  \
    }

/* locks.c */

/* It may lie in any memory, and starts as zeros. */
struct barrier {
    uint32_t arrived, round;
};

void codir_barrier_wait(struct barrier *barrier, unsigned parties);

/* Taking another core's lock. A core never holds two locks at once. */
static inline bool try_visit(codir_worker *host)
{
    if (host->impatient || word_swap(&host->visitor, 1))
        return false;
    while (host->inside)
        ;
    __asm__ volatile("" : : : "memory");
    return true;
}

/* A store to another scratchpad follows all earlier ones, and need not be waited for. */
static inline void depart(codir_worker *host)
{
    __asm__ volatile("" : : : "memory");
    host->visitor = 0;
}

/* The lock of any core, this one included. */
void codir_lock(codir_worker *worker);

static inline void unlock(codir_worker *worker) { worker == codir_self ? codir_leave() : depart(worker); }

/* frames.c */

void codir_release(codir_frame *frame);

/* Moves an invoke that has not started into a frame of this core's. */
codir_frame *codir_adopt(codir_frame *frame);

/* queues.c */

/* Work that changes cores: a slot's address, or a frame's plus INVOKES and the number of frames that follow it. */
typedef uintptr_t loot;
enum { INVOKES = 1, MORE_SHIFT = 1, MOST_STOLEN = 8 };

static inline bool has_work(codir_worker *worker) { return PEEK(worker->newest) != &worker->anchor || PEEK(worker->first_ready); }

void codir_make_ready(codir_counter *slot);

/* Another core's oldest work, or 0 if it has none or its lock is taken. */
loot codir_try_steal(codir_worker *victim, unsigned most);

void codir_run_stolen(loot work);

/* balance.c */

void codir_seek_work(void *anchor);
void codir_await_work(void *anchor);
void codir_deal_work(void);

#endif
