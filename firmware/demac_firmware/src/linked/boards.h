/* What the firmware for an array of boards shares. demac_host/array and demac_runtime/fpga have its other side. */
#ifndef BOARDS_H
#define BOARDS_H

#include "../firmware.h"

/* The code of a steal lies together, next to the program's, so that they share the instruction cache. */
#define HOT __attribute__((section(".text.hot.boards")))

#define ORDERS ((void *)0x2000001c)
#define GRACE_PERIODS (*(volatile uint32_t *)ORDERS)

enum { TICKETS = 0x100, PINNED_TICKETS = 0x200, MOST_BOARDS = 64, SMALL_LOAN = 128, FAULT_CANNOT_TRAVEL = 22 };
enum kind { KIND_WRITE, KIND_READ, KIND_ADD, KIND_SIGNAL, KIND_ADJUST, KIND_RELEASE, KIND_RETIRE, KIND_PLACE };
enum { BOARD_SHIFT = 4, ORDER_POSTED = 1 << 10, ORDER_LAST = 1 << 11 };

/* The driver fills this in. `place` is all zeros in a cluster. Each core has `slab` bytes for small loans, from `slabs` on. */
struct board {
    codir_place place;
    uint32_t number, boards;
    char *slabs;
    uint32_t slab;
    uint32_t blamed[CODIR_MAX_CORES]; /* one more than the start task of what a core could not move */
};

extern struct board codir_board;

/* The node manager carries out a list of these in order, up to one that is ORDER_LAST. All are for one board. The
 * two addresses of a READ or a WRITE must be aligned alike. */
struct order {
    uint32_t what, there, here, bytes;
};

#define ORDER(board, kind, there, here, bytes) \
    ((struct order){(kind) | (board) << BOARD_SHIFT, (uintptr_t)(there), (uintptr_t)(here), bytes})

/* Waits until they have been carried out there. Gives the old value of an ADD, or -1 if any has failed. */
#define submit(orders) ((int32_t)word_swap(ORDERS, (uintptr_t)(orders)))
#define order_one(board, kind, there, here, bytes) submit(&ORDER(board, (kind) | ORDER_LAST, there, here, bytes))

/* The board of a slot that came from `home`. */
static inline uint32_t board_of(codir_slot slot, uint32_t home)
{
    const uint32_t tag = (uintptr_t)slot & codir_tagging.codir_mask;
    return codir_tagging.codir_mask && (int32_t)slot < 0 ? (tag & 15) | (tag >> 26 & 16) | (tag >> 24 & 32) : home;
}

/* A trace record whose address lies on some board. A SIGNAL or an INVOKE also holds up the grace period. */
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
    uint32_t paid_in;          /* the grace period */
    uint8_t is_large, is_kept; /* it is on the heap; it is never reused */
    uint16_t board;
    codir_slot parent;
    struct order *results, *ending; /* lists; the first is null where one will do */
    struct order orders[];          /* the writes, the signal, and the reads. The copies follow */
};

/* For the calling core. Null if there is no room, or LATER if there may be some soon. */
#define LATER ((struct loan *)1)
struct loan *codir_new_loan(uint32_t core, uint32_t size);
void codir_spend_loan(struct loan *loan);

#endif
