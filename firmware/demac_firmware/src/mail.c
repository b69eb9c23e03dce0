/* Letters to other nodes, as a stream of bytes through a ring that the host empties. */
#include "firmware.h"

#include <string.h>

const codir_place *codir_here(void)
{
#ifdef CODIR_LINKED
    if (codir_board_place.nodes)
        return &codir_board_place;
#endif
    static const codir_place alone = {.nodes = 1};
    const struct post_office *office = codir_current_run()->post_office;
    return office ? &office->place : &alone;
}

static void put(struct post_office *office, const char *from, uint32_t bytes)
{
    for (uint32_t written = office->written, capacity = office->capacity; bytes > 0;) {
        uint32_t at = written & (capacity - 1), piece = capacity - (written - office->read);
        piece = piece < capacity - at ? piece : capacity - at;
        piece = piece < bytes ? piece : bytes;
        if (piece == 0)
            continue;
        memcpy(office->ring + at, from, piece);
        word_swap(&office->written, written += piece);
        from += piece;
        bytes -= piece;
    }
}

/* The lock ends with its run, so its holder needs no shield. */
void codir_post(const codir_letter *letter, const void *contents)
{
#ifdef CODIR_LINKED
    if (codir_board_place.nodes) {
        codir_post_abroad(letter, contents);
        return;
    }
#endif
    struct post_office *office = codir_current_run()->post_office;
    if (!office)
        codir_fail(letter->kind == CODIR_MAIL_WRITE ? FAULT_BAD_ADDRESS : FAULT_BAD_SLOT, (long)letter->address);
    while (word_swap(&office->lock, 1))
        while (*(volatile uint32_t *)&office->lock)
            ;
    put(office, (const char *)letter, sizeof *letter);
    put(office, contents, (uint32_t)letter->bytes);
    word_swap(&office->lock, 0);
}
