/* Mutual exclusion for OpenMP programs. A firing is never preempted, so it may spin on what only firings hold. */
#ifndef CODIR_OMP_LOCKS_H
#define CODIR_OMP_LOCKS_H

#include <codir.h>
#include <codir_arena.h>

#ifdef __linux__
int codir_omp_yield(void) __asm__("sched_yield");
#else
#define codir_omp_yield() 0
#endif

/* It differs from core to core. */
int *codir_omp_core(void) __asm__("__errno_location");

CODIR_LIBRARY void codir_omp_pause(unsigned *tries)
{
    if (++*tries > 200)
        (void)codir_omp_yield();
}

CODIR_LIBRARY int codir_omp_try(int *flag)
{
    return !__atomic_load_n(flag, __ATOMIC_RELAXED) && !__atomic_exchange_n(flag, 1, __ATOMIC_ACQUIRE);
}

CODIR_LIBRARY void codir_omp_spin(int *flag)
{
    for (unsigned tries = 0; !codir_omp_try(flag);)
        codir_omp_pause(&tries);
}

CODIR_LIBRARY void codir_omp_release(int *flag) { __atomic_store_n(flag, 0, __ATOMIC_RELEASE); }

/* A task that is made inside a `critical` runs at once, and may come to the same one. So it can be entered again. */
typedef struct {
    int taken, depth;
    int *holder;
} codir_omp_critical;

/* For an `atomic` that no instruction can do. */
__attribute__((weak)) codir_omp_critical codir_omp_critical_codir_atomic;

CODIR_LIBRARY void codir_omp_begin_critical(codir_omp_critical *section)
{
    if (__atomic_load_n(&section->holder, __ATOMIC_RELAXED) != codir_omp_core()) {
        codir_omp_spin(&section->taken);
        __atomic_store_n(&section->holder, codir_omp_core(), __ATOMIC_RELAXED);
    }
    section->depth++;
}

CODIR_LIBRARY void codir_omp_end_critical(codir_omp_critical *section)
{
    if (!--section->depth) {
        __atomic_store_n(&section->holder, (int *)0, __ATOMIC_RELAXED);
        codir_omp_release(&section->taken);
    }
}

typedef struct codir_omp_waiter {
    struct codir_omp_waiter *next;
    codir_slot slot;
} codir_omp_waiter;

/* It can be held across a wait, so those who want it queue. */
typedef struct {
    int guard, taken;
    codir_omp_waiter *first, *last;
} codir_omp_lock;

/* If it fails, `waiter` joins the queue, unless that is null. */
CODIR_LIBRARY int codir_omp_try_lock(codir_omp_lock *lock, codir_omp_waiter *waiter)
{
    codir_omp_spin(&lock->guard);
    int was_free = !lock->taken;
    lock->taken = 1;
    if (!was_free && waiter)
        lock->last = *(lock->first ? &lock->last->next : &lock->first) = waiter;
    codir_omp_release(&lock->guard);
    return was_free;
}

/* Signals `slot` once the caller has the lock. */
CODIR_LIBRARY void codir_omp_queue_for(codir_omp_lock *lock, codir_omp_waiter *waiter, codir_slot slot)
{
    *waiter = (codir_omp_waiter){0, slot};
    if (codir_omp_try_lock(lock, waiter))
        SIGNAL(slot);
}

CODIR_LIBRARY void codir_omp_unlock(codir_omp_lock *lock)
{
    codir_omp_spin(&lock->guard);
    codir_omp_waiter *next = lock->first;
    if (next)
        lock->first = next->next;
    else
        lock->taken = 0;
    codir_omp_release(&lock->guard);
    if (next)
        SIGNAL(next->slot);
}

#endif
