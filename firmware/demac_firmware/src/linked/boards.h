/* What the firmware for an array of boards shares. demac_host/array and demac_runtime/fpga have its other side. */
#ifndef BOARDS_H
#define BOARDS_H

#include "../firmware.h"

/* The code of a steal lies together, next to the program's, so that they share the instruction cache. */
#define HOT __attribute__((section(".text.hot.boards")))

#define ORDERS ((void *)0x2000001c)

enum { TICKETS = 0x100, PINNED_TICKETS = 0x200, MOST_BOARDS = 64, SMALL_LOAN = 128, FAULT_CANNOT_TRAVEL = 22 };
enum kind { KIND_WRITE, KIND_READ, KIND_ADD, KIND_SIGNAL, KIND_ADJUST, KIND_RELEASE, KIND_RETIRE, KIND_PLACE };
enum { BOARD_SHIFT = 4, ORDER_POSTED = 1 << 10, ORDER_LAST = 1 << 11, MOST_ORDERS = 8 };

/* The driver fills this in. Each core has `slab` bytes for small loans, from `slabs` on. */
struct board {
    codir_place place;
    uint32_t number, boards;
    char *slabs;
    uint32_t slab;
    uint32_t blamed[CODIR_MAX_CORES]; /* one more than the start task of what a core could not move */
};

extern struct board codir_board;

/* Orders for one board, which the node manager carries out in order. */
struct orders {
    uint32_t board, count, failed;
    struct order {
        uint32_t what, there, here, bytes;
    } list[MOST_ORDERS];
};

static inline void begin(struct orders *orders, uint32_t board)
{
    orders->board = board << BOARD_SHIFT, orders->count = orders->failed = 0;
}

/* Waits until they have been carried out there. Gives the old value of an ADD, or -1 if any has failed. */
static inline int32_t submit(struct orders *orders)
{
    int32_t result = 0;
    if (orders->count) {
        orders->list[orders->count - 1].what |= ORDER_LAST;
        result = (int32_t)word_swap(ORDERS, (uintptr_t)orders->list);
        orders->failed |= result < 0, orders->count = 0;
    }
    return orders->failed ? -1 : result;
}

/* The two addresses of a READ or a WRITE must be aligned alike. */
static inline void order(struct orders *orders, uint32_t kind, uintptr_t there, uintptr_t here, uint32_t bytes)
{
    if (orders->count == MOST_ORDERS)
        submit(orders);
    orders->list[orders->count++] = (struct order){kind | orders->board, there, here, bytes};
}

static inline int32_t order_one(uint32_t board, uint32_t kind, uintptr_t there, uintptr_t here, uint32_t bytes)
{
    const struct order only = {kind | board << BOARD_SHIFT | ORDER_LAST, there, here, bytes};
    return (int32_t)word_swap(ORDERS, (uintptr_t)&only);
}

/* The board of a slot that came from `home`. */
static inline uint32_t board_of(codir_slot slot, uint32_t home)
{
    const uint32_t tag = (uintptr_t)slot & codir_tagging.codir_mask;
    return codir_tagging.codir_mask && (int32_t)slot < 0 ? (tag & 15) | (tag >> 26 & 16) | (tag >> 24 & 32) : home;
}

/* For a trace: a record whose address lies on some board. It must not follow a scheduling instruction. */
enum { MARK_CODE = 2, MARK_INVOKE, MARK_SIGNAL, MARK_MOVE_FROM = 6, MARK_MOVE_TO, MARK_SHIFT = 7 };
#define MARK(mark, board, address)                                                             \
    __asm__ volatile("nop\n.insn s CUSTOM_1, %4, %z0, %2(x0)\n.insn s CUSTOM_1, %4, %z1, %3(x0)" \
                     : : "rJ"(~(board)), "rJ"(address), "i"(MARK_CODE << MARK_SHIFT), "i"(mark << MARK_SHIFT), \
                         "i"(CODIR_SERVICE_NOTE))

/* The copies of a borrowed invoke's sections, and how its results get home. */
struct loan {
    codir_counter done; /* the instance's, whose firing sends the results */
    codir_frame header;
    struct loan *next;
    uint32_t size; /* 0 for one in a slab */
    uint32_t home, outputs;
    codir_slot parent;
    struct rows {
        uint32_t there, here, bytes, count, stride;
    } output[];
};

/* Null if there is no room. Only the core that it names may call either. */
struct loan *codir_new_loan(uint32_t core, uint32_t size);
void codir_spend_loan(uint32_t core, struct loan *loan);

/* Has an unstarted invoke, whose frame has its start task's code, run on a board and nowhere else. */
void codir_place_frame(codir_frame *frame, uint32_t home, uint32_t board);

#endif
