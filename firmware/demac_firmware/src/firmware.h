/* What the firmware's files share, and the blocks that they share with the driver. */
#ifndef FIRMWARE_H
#define FIRMWARE_H

#include <codir_abi.h>
#include <stddef.h>
#include <stdint.h>

/* The control unit. See demac_runtime/fpga/addresses.py. */
#define CYCLES_LOW (*(volatile uint32_t *)0x20000000)
#define CYCLES_HIGH (*(volatile uint32_t *)0x20000004)
#define CURRENT_RUN (*(volatile uint32_t *)0x20000008)
#define HOST_SLOT ((codir_slot)0x20000010)

/* See demac_runtime/faults.py. */
enum {
    FAULT_ASSERTION = 9,
    FAULT_ABORT = 10,
    FAULT_DIVISION = 11,
    FAULT_BAD_FREE = 14,
    FAULT_EXIT = 15,
    FAULT_HEAP_EXHAUSTED = 18,
    FAULT_PRINTED_TOO_MUCH = 19,
};

/* State that all runs share. It lies apart from the program's globals, which the driver resets for a run. */
#define SHARED __attribute__((section(".shared")))

/* The driver fills this in before it enables the machine. */
struct machine {
    uint32_t cores, picoseconds_per_cycle;
    char *heap_start, *heap_end;
};

/* One run. The driver writes it before the launch, and reads it after the end. */
struct run {
    codir_task start;
    uint32_t arguments_end;
    char *printed;
    uint32_t printed_capacity, printed_reserved, printed_size;
    const char *assertion, *assertion_file;
    uint32_t assertion_line;
    uint32_t frame[];
};

extern struct machine codir_machine;

struct run *codir_current_run(void);

/* While shielded, a task is not stopped when its run is killed. That keeps locks from being orphaned. */
#define SHIELD(on) __asm__ volatile(".insn s CUSTOM_1, %1, x0, %0(x0)" : : "i"(on), "i"(CODIR_SERVICE_SHIELD) : "memory")

/* Atomic operations are carried out at the memory that holds the word, and are full fences. */
#define ATOMIC(function, address, operand)                                                        \
    ({                                                                                            \
        uint32_t old_;                                                                            \
        __asm__ volatile(".insn r CUSTOM_2, %3, 0, %0, %1, %z2"                                   \
                         : "=r"(old_) : "r"(address), "rJ"(operand), "i"(function) : "memory");   \
        old_;                                                                                     \
    })

static inline uint32_t word_add(volatile void *word, uint32_t value) { return ATOMIC(0, word, value); }
static inline uint32_t word_swap(volatile void *word, uint32_t value) { return ATOMIC(1, word, value); }

static inline uint32_t word_exchange(volatile void *word, uint32_t expected, uint32_t value)
{
    ATOMIC(2, word, expected);
    return ATOMIC(3, word, value);
}

static inline void acquire(uint32_t *lock)
{
    for (;;) {
        SHIELD(1);
        if (!word_swap(lock, 1))
            return;
        SHIELD(0);
        /* Plain loads leave the memory free for the holder. */
        while (*(volatile uint32_t *)lock)
            ;
    }
}

static inline void release(uint32_t *lock)
{
    word_swap(lock, 0);
    SHIELD(0);
}

#endif
