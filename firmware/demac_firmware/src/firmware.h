/* What the firmware's files share, and the blocks that they share with the driver. */
#ifndef FIRMWARE_H
#define FIRMWARE_H

#include <codir_abi.h>
#include <stddef.h>
#include <stdint.h>

/* The numbers and layouts here are those of demac_runtime and demac_host. A test keeps them in step. */
#define CYCLES_LOW (*(volatile uint32_t *)0x20000000)
#define CYCLES_HIGH (*(volatile uint32_t *)0x20000004)
#define CURRENT_RUN (*(volatile uint32_t *)0x20000008)
#define FINISHED (*(volatile uint32_t *)0x2000000c)
#define HOST_SLOT ((codir_slot)0x20000010)
#define GLOBAL 0x40000000u
#define WINDOWS 0x80000000u

enum { RUNS = 16, CODE_BITS = 24, HEADER_OF_ONE_TASK = 5 };
enum { ATOMIC_ADD, ATOMIC_SWAP, ATOMIC_COMPARE, ATOMIC_EXCHANGE };

enum {
    FAULT_SLOT_OVERRUN = 4,
    FAULT_BAD_ADDRESS = 5,
    FAULT_ASSERTION = 9,
    FAULT_ABORT = 10,
    FAULT_DIVISION = 11,
    FAULT_BAD_SLOT = 12,
    FAULT_BAD_FREE = 14,
    FAULT_EXIT = 15,
    FAULT_FRAMES_EXHAUSTED = 16,
    FAULT_HEAP_EXHAUSTED = 18,
    FAULT_PRINTED_TOO_MUCH = 19,
};

/* State that all runs share. It lies apart from the program's globals, which the driver resets for a run. */
#define SHARED __attribute__((section(".shared")))

/* The driver fills this in before it enables the machine. */
struct machine {
    uint32_t cores, picoseconds_per_cycle;
    char *heap_start, *heap_end;

    /* The rest is for the software scheduler. */
    struct run *run;
    uint32_t dedicated;                /* whether core 0 only schedules */
    uint32_t cell;                     /* bytes in a frame */
    uint32_t cells_start, cells_end;   /* a scratchpad's frames, as offsets from its worker */
    uint32_t frames_start, frames_end; /* those of global memory, as offsets in it */
    uint32_t procedure_count;
    const struct procedure *procedures; /* in order of `start` */
};

/* Which bytes of a frame hold `done` and the arguments. */
struct procedure {
    codir_task start;
    uint32_t first, end;
};

/* What a node's guest has besides. The cores and the host write to different lines. */
struct post_office {
    codir_place place;
    uint32_t capacity; /* of the ring, a power of two */
    _Alignas(64) uint32_t lock;
    uint32_t written;
    _Alignas(64) volatile uint32_t read;
    _Alignas(64) char ring[];
};

/* One run. The driver writes it before the launch, and reads it after the end. */
struct run {
    codir_task start;
    uint32_t arguments_end;
    char *printed;
    uint32_t printed_capacity, printed_reserved, printed_size;
    const char *assertion, *assertion_file;
    uint32_t assertion_line;
    struct post_office *post_office; /* null outside a cluster */
    uint32_t frame[];
};

extern struct machine codir_machine;

struct run *codir_current_run(void);

/* A frame with the arguments of a run's entry. The driver has set its `done` to the host's slot. */
static inline codir_frame *entry_frame(const struct run *run)
{
    uint32_t *frame = codir_allocate(0);
    for (uint32_t word = sizeof(codir_frame) / 4, end = run->arguments_end; 4 * word < end; word++)
        frame[word] = run->frame[word];
    __asm__("" : : : "memory"); /* the frame is read as its own type */
    return (codir_frame *)frame;
}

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

static inline uint32_t word_add(volatile void *word, uint32_t value) { return ATOMIC(ATOMIC_ADD, word, value); }
static inline uint32_t word_swap(volatile void *word, uint32_t value) { return ATOMIC(ATOMIC_SWAP, word, value); }

static inline uint32_t word_exchange(volatile void *word, uint32_t expected, uint32_t value)
{
    ATOMIC(ATOMIC_COMPARE, word, expected);
    return ATOMIC(ATOMIC_EXCHANGE, word, value);
}

#ifdef CODIR_LINKED
/* What an array of boards does in place of one board. See the folder `linked`. */
extern const codir_place codir_board_place __asm__("codir_board");
void codir_post_abroad(const codir_letter *letter, const void *contents);
void codir_place_invoke(codir_frame *frame, codir_task start, uint32_t board);
/* Gives the heap what it can of the memory of borrowed sections, and says whether more will follow. */
_Bool codir_reclaim_loans(void);
/* malloc for loans, so that `malloc` itself shows whether the program has a use for the heap. */
void *codir_take_memory(size_t bytes);
void codir_free_shielded(void *pointer);
uint32_t codir_add_to_text(uint32_t *count, const char *draft, uint32_t size);
#else
#define codir_add_to_text(count, draft, size) ((void)(draft), word_add(count, size))
#endif

/* A mutex may lie in any memory, and starts as 0. Its holder is shielded. */
void codir_mutex_lock(uint32_t *mutex);
void codir_mutex_unlock(uint32_t *mutex);

#endif
