/* The bytes of a section, as an accelerator fetches them and as a call is checked for overlaps. */
#ifndef CODIR_EXTENTS_H
#define CODIR_EXTENTS_H

#define CODIR_EXTENT static inline __attribute__((always_inline, unused, nodebug))

/* `run` bytes in every `stride`, from `start` until `span` bytes on. Without gaps, all three are equal. */
typedef struct {
    const volatile char *codir_start;
    unsigned codir_span, codir_run, codir_stride;
} codir_extent;

CODIR_EXTENT codir_extent codir_plain_extent(const volatile void *codir_p, unsigned codir_size, int codir_first, int codir_length)
{
    unsigned codir_bytes = codir_length > 0 ? codir_length * codir_size : 0;
    return (codir_extent){(const volatile char *)codir_p + (int)(codir_first * codir_size), codir_bytes, codir_bytes, codir_bytes};
}

CODIR_EXTENT codir_extent codir_tile_extent(
    const volatile void *codir_p, unsigned codir_size, int codir_first, int codir_length, int codir_rows, int codir_stride)
{
    int codir_step = codir_stride < 0 ? -codir_stride : codir_stride, codir_reach = (codir_rows - 1) * codir_step;
    codir_extent codir_it = codir_plain_extent(codir_p, codir_size, codir_first - (codir_stride < 0 ? codir_reach : 0),
        codir_rows > 0 && codir_length > 0 ? codir_reach + codir_length : 0);
    if (codir_it.codir_span && codir_step > codir_length)
        codir_it.codir_run = codir_length * codir_size, codir_it.codir_stride = codir_step * codir_size;
    return codir_it;
}

/* Walks the rows of two tiles together. */
static __attribute__((noinline, unused)) _Bool codir_rows_meet(codir_extent codir_a, codir_extent codir_b)
{
    unsigned codir_x = (unsigned)codir_a.codir_start, codir_y = (unsigned)codir_b.codir_start;
    const unsigned codir_x_end = codir_x + codir_a.codir_span, codir_y_end = codir_y + codir_b.codir_span;
    while (codir_x < codir_x_end && codir_y < codir_y_end) {
        if (codir_x + codir_a.codir_run <= codir_y)
            codir_x += codir_a.codir_stride;
        else if (codir_y + codir_b.codir_run <= codir_x)
            codir_y += codir_b.codir_stride;
        else
            return 1;
    }
    return 0;
}

CODIR_EXTENT _Bool codir_extents_meet(codir_extent codir_a, codir_extent codir_b)
{
    unsigned codir_ahead = (unsigned)codir_b.codir_start - (unsigned)codir_a.codir_start;
    if ((codir_ahead >= codir_a.codir_span && -codir_ahead >= codir_b.codir_span) || !codir_a.codir_span || !codir_b.codir_span)
        return 0;
    return (codir_a.codir_run == codir_a.codir_span && codir_b.codir_run == codir_b.codir_span) || codir_rows_meet(codir_a, codir_b);
}

#endif
