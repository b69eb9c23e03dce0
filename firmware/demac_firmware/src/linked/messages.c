/* What a program says to other boards: signals, data, placed invokes and its printed text. */
#include "boards.h"

#include <string.h>

SHARED struct board codir_board;
SHARED struct codir_tagging codir_tagging;

void codir_change_abroad(codir_slot slot, _Bool expects, int count)
{
    const uint32_t board = board_of(slot, 0), address = (uintptr_t)codir_untagged(slot);
    if (!expects)
        MARK(MARK_SIGNAL, board, address);
    if (board >= codir_board.boards || order_one(board, expects ? KIND_ADJUST : KIND_SIGNAL, address, count, 0) < 0)
        codir_fail(FAULT_BAD_SLOT, (long)slot);
}

static int32_t write_abroad(uint32_t board, uintptr_t to, const char *from, uint32_t bytes)
{
    if ((to - (uintptr_t)from) % 4 == 0)
        return order_one(board, KIND_WRITE, to, from, bytes);
    _Alignas(4) char room[260];
    int32_t result = 0;
    for (uint32_t piece; bytes && result >= 0; bytes -= piece, to += piece, from += piece) {
        piece = bytes < sizeof room - 4 ? bytes : sizeof room - 4;
        result = order_one(board, KIND_WRITE, to, memcpy(room + to % 4, from, piece), piece);
    }
    return result;
}

void codir_post_abroad(const codir_letter *letter, const void *contents)
{
    const uint32_t bytes = (uint32_t)letter->bytes, address = (uint32_t)letter->address;
    if (letter->kind == CODIR_MAIL_INVOKE) {
        codir_place_invoke(memcpy(codir_allocate(0), contents, bytes), codir_tasks[letter->detail], address);
    } else if (letter->kind != CODIR_MAIL_WRITE) {
        codir_fail(FAULT_BAD_SLOT, (long)address);
    } else if (letter->home > codir_board.boards || bytes > CODIR_LARGEST_SECTION
        || write_abroad((uint32_t)letter->home - 1, address, contents, bytes) < 0) {
        codir_fail(FAULT_BAD_ADDRESS, (long)address);
    }
}

/* A run's text is kept on board 0, so it is in the order of its causes. Other boards draft theirs in place. */
uint32_t codir_add_to_text(uint32_t *count, const char *draft, uint32_t size)
{
    if (!codir_board.number)
        return word_add(count, size);
    const struct order orders[] = {ORDER(0, KIND_WRITE, draft, draft, size), ORDER(0, KIND_ADD | ORDER_LAST, count, size, 0)};
    return (uint32_t)submit(orders + !draft);
}
