/* Letters to other nodes, as a stream of bytes through a ring that the host empties. */
#include "firmware.h"

#include <string.h>

const codir_place *codir_here(void)
{
    const struct post_office *office = codir_current_run()->post_office;
#ifdef CODIR_LINKED
    return office ? &office->place : codir_board_place();
#else
    static const codir_place alone = {.nodes = 1};
    return office ? &office->place : &alone;
#endif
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
    struct post_office *office = codir_current_run()->post_office;
#ifdef CODIR_LINKED
    if (!office) {
        codir_post_abroad(letter, contents);
        return;
    }
#endif
    if (!office)
        codir_fail(letter->kind == CODIR_MAIL_WRITE ? FAULT_BAD_ADDRESS : FAULT_BAD_SLOT, (long)letter->address);
    while (word_swap(&office->lock, 1))
        while (*(volatile uint32_t *)&office->lock)
            ;
    put(office, (const char *)letter, sizeof *letter);
    put(office, contents, (uint32_t)letter->bytes);
    word_swap(&office->lock, 0);
}
