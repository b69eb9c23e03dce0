/* What the software scheduler keeps for each core, and the lock that guards it. Part of <codir_machine.h>. */
#ifndef CODIR_WORKER_H
#define CODIR_WORKER_H

#define CODIR_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Queues are linked through the frames and slots that they hold, so they cannot overflow. */
typedef struct __attribute__((aligned(8))) codir_frame {
    int holds;
    codir_task code;
    struct codir_frame *older, *newer; /* `older` also links free frames */
} codir_frame;

typedef struct codir_counter {
    int state;
    codir_task code; /* plus CODIR_ONCE, which a jump ignores */
    codir_frame *frame;
    struct codir_counter *next;
} codir_counter;

typedef union {
    codir_counter counter;
    struct {
        int state;
        codir_task code;
        codir_frame *frame;
        codir_counter *next;
        int index;
    };
} codir_member;

/* A frame is held until `done` is given, and by each task that is enabled or running. */
enum { CODIR_OWES_DONE = 1, CODIR_HOLD = 2 };

/* The state of a slot that just waits is its count. Any other is negative: these flags, and a count offset by
 * CODIR_MAX_COUNT. A state, or a frame's `holds`, is changed under the lock of the core that its address names,
 * until another core touches it. From then on it is shared, and changed by atomic addition. */
enum { CODIR_FLAGGED = -0x7fffffff - 1, CODIR_SHARED = 1 << 30, CODIR_BUSY = 1 << 29, CODIR_ONCE = 1 };
enum { CODIR_FIRING = CODIR_FLAGGED | CODIR_BUSY | CODIR_MAX_COUNT };

/* It lies in the core's scratchpad, between the stack and the frames. */
typedef struct codir_worker {
    /* Below the oldest invoke in the TP queue. Its code is what the core runs when that is empty. */
    codir_frame anchor;
    volatile codir_task running; /* for the message of a fault or a timeout */
    char *fresh;                 /* the first frame of the scratchpad that has never been used */
    unsigned fresh_global;       /* core 0 keeps that of global memory, as an offset */

    volatile unsigned inside, visitor, impatient; /* the lock */
    codir_frame *newest;                          /* the TP queue */
    codir_counter *first_ready, *last_ready;      /* the codelet queue */

    codir_frame *free;        /* of this scratchpad; no other core looks here */
    codir_frame *returned;    /* the same, freed by other cores, and changed by atomics */
    codir_frame *free_global; /* in this core's window */
    unsigned lenders;         /* how many other cores may still have a frame to lend */

    struct codir_worker *victim; /* where to look for work first */
    volatile unsigned mail;      /* work from the dedicated core */
    unsigned appetite;           /* how many invokes to take at once */
    unsigned stolen_at;          /* the cycle at which it last took any */

    /* Only core 0's are used. */
    unsigned active;                                /* how many self-scheduling cores have work */
    volatile unsigned char hungry[CODIR_MAX_CORES]; /* the appetite of each core that waits for mail */
} codir_worker;

register codir_worker *codir_self __asm__("gp");

CODIR_INLINE _Bool codir_is_near(const void *address)
{
    return !(((unsigned)address ^ (unsigned)codir_self) >> CODIR_SCRATCHPAD_BITS);
}

/* What the core's counters are told. */
enum {
    CODIR_NOTE_INVOKE = 1,
    CODIR_NOTE_FIRING = 2,
    CODIR_NOTE_STEAL = 4,
    CODIR_NOTE_SPILL = 8,
    CODIR_NOTE_FRAME = 16,
    CODIR_NOTE_IDLE = 32,
    CODIR_NOTE_WAKE = 64,
};

#define codir_note(notes) __asm__ volatile(".insn s CUSTOM_1, %1, x0, %0(x0)" : : "i"(notes), "i"(CODIR_SERVICE_NOTE))

/* What its trace unit is told, in an image that is built for that. */
enum { CODIR_MARK_BEGIN = 1, CODIR_MARK_CODE, CODIR_MARK_INVOKE, CODIR_MARK_SIGNAL, CODIR_MARK_END };
enum { CODIR_MARK_MOVE_FROM = 6, CODIR_MARK_MOVE_TO, CODIR_MARK_SHIFT = 7 };

#ifdef CODIR_WATCHED
#define codir_mark(mark, word)                               \
    __asm__ volatile(".insn s CUSTOM_1, %2, %z1, %0(x0)"     \
                     : : "i"(CODIR_MARK_##mark << CODIR_MARK_SHIFT), "rJ"(word), "i"(CODIR_SERVICE_NOTE) : "memory")
#else
#define codir_mark(mark, word) ((void)0)
#endif

/* Calls a function of the firmware through a stub that keeps all but three registers. An ordinary call would
 * make every task save registers, though few ever take a slow path. */
#define CODIR_SLOWLY(function, first, second)                                                           \
    __extension__({                                                                                     \
        register unsigned codir_t1 __asm__("t1") = (unsigned)(first), codir_t2 __asm__("t2") = second;  \
        __asm__ volatile("call t0, " #function "_stub" : "+r"(codir_t1), "+r"(codir_t2) : : "t0", "memory"); \
        codir_t1;                                                                                       \
    })

/* The lock is Dekker's, between a core and whichever visitor holds the mutex `visitor`. So the core itself
 * needs no atomic, and visitors need no help from it. The wait for the load leaves time for a note. */
#define codir_enter(notes)                                  \
    do {                                                    \
        codir_self->inside = (unsigned)codir_self;          \
        unsigned codir_visited = codir_self->visitor;       \
        if (notes)                                          \
            codir_note(notes);                              \
        if (CODIR_UNLIKELY(codir_visited))                  \
            CODIR_SLOWLY(codir_await_visitor, 0, 0);        \
        __asm__ volatile("" : : : "memory");                \
    } while (0)

/* For when nothing has been published, and only this scratchpad has changed. */
CODIR_INLINE void codir_leave_unfenced(void)
{
    __asm__ volatile("" : : : "memory");
    codir_self->inside = 0;
}

CODIR_INLINE void codir_leave(void)
{
    __asm__ volatile("fence" : : : "memory");
    codir_self->inside = 0;
}

/* Under the lock. */
CODIR_INLINE void codir_push(codir_frame *frame)
{
    codir_frame *below = codir_self->newest;
    codir_self->newest = frame;
    frame->older = below;
    below->newer = frame;
}

#endif
