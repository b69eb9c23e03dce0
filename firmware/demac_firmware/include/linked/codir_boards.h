/* What generated code needs on an array of boards: slots that name their board, and the lists of sections. */
#ifndef CODIR_BOARDS_H
#define CODIR_BOARDS_H

/* A slot is a frame's address, which has bits to spare. In a program that places procedures, those in
 * `codir_mask` name its board, so that it is valid on all of them. The driver sets these. */
extern struct codir_tagging {
    unsigned codir_tag, codir_mask;
} codir_tagging;

#define codir_tagged(address) ((codir_slot)((unsigned)(address) | codir_tagging.codir_tag))
#define codir_untagged(slot) ((int)(slot) < 0 ? (codir_slot)((unsigned)(slot) & ~codir_tagging.codir_mask) : (slot))
#define codir_is_abroad(slot) ((int)(slot) < 0 && ((unsigned)(slot) & codir_tagging.codir_mask) != codir_tagging.codir_tag)

enum { CODIR_READS = 1, CODIR_WRITES = 2, CODIR_LARGEST_SECTION = 1 << 27 };

/* `rows` runs of `bytes`, from the lowest, of the pointer that lies so far into its frame. It is copied with the
 * block from `low` to `high`, which it may share with an `earlier` section. */
typedef struct codir_span {
    unsigned start, bytes, rows, stride, pointer, access, low, high, alignment, shift;
    const struct codir_span *earlier;
} codir_span;

/* The sections of an invoke whose frame lies on the board `home`, with the rows that it `reads` and `writes`, and
 * the `room` that their copies need. It is `lost` if a bound makes no sense. */
typedef struct {
    const char *frame;
    codir_span *next;
    unsigned home, lost, reads, writes, room;
} codir_trip;

/* Generated code lists these for the procedures that can leave a board, and then one with no `list`. One that
 * `lends_on` could give its sections to a callee that it does not wait for. */
typedef struct {
    void (*list)(codir_trip *);
    unsigned task, done_offset, arguments_end, sections, lends_on;
} codir_traveller;

extern const codir_traveller codir_travellers[];

/* Copies a value of up to 8 bytes from the trip's home. */
void codir_peek(codir_trip *codir_it, unsigned codir_address, void *codir_to, unsigned codir_size);

/* Adds a section, unless it is empty or its pointer is null. The bounds are in elements. */
CODIR_INLINE void codir_list(codir_trip *codir_it, unsigned codir_pointer, unsigned codir_access, long long codir_size,
    long long codir_first, long long codir_length, long long codir_rows, long long codir_stride)
{
    const unsigned codir_base = *(const unsigned *)(const void *)(codir_it->frame + codir_pointer);
    if (!codir_base || codir_length <= 0 || codir_rows <= 0 || !codir_size)
        return;
    const long long codir_most = CODIR_LARGEST_SECTION / codir_size;
    const long long codir_step = codir_rows == 1 ? 0 : codir_stride < 0 ? -codir_stride : codir_stride;
    if (codir_length > codir_most || codir_rows > codir_most || codir_step < 0 || codir_step > codir_most
        || (codir_rows - 1) * codir_step > codir_most) {
        codir_it->lost = 1;
        return;
    }
    const unsigned codir_reach = (unsigned)((codir_rows - 1) * codir_step), codir_each = (unsigned)codir_size;
    const _Bool codir_has_gaps = codir_step > codir_length;
    const unsigned codir_start = codir_base + ((unsigned)codir_first - (codir_stride < 0 ? codir_reach : 0)) * codir_each;
    const unsigned codir_whole = ((unsigned)codir_length + codir_reach) * codir_each;
    const unsigned codir_count = codir_has_gaps ? (unsigned)codir_rows : 1;
    /* A copy is aligned like its original, as far as its elements can need, and to a line if it is not small. */
    const unsigned codir_least = codir_whole < 32 ? 16 : 64, codir_own = codir_each & -codir_each;
    const unsigned codir_alignment = codir_own > codir_least ? codir_own : codir_least;
    *codir_it->next++ = (codir_span){codir_start, codir_has_gaps ? (unsigned)codir_length * codir_each : codir_whole, codir_count,
        (unsigned)codir_step * codir_each, codir_pointer, codir_access, codir_start, codir_start + codir_whole,
        codir_alignment, 0, 0};
    codir_it->reads += codir_access & CODIR_READS ? codir_count : 0;
    codir_it->writes += codir_access & CODIR_WRITES ? codir_count : 0;
    codir_it->room += codir_whole + codir_alignment - 1;
    codir_it->lost |= codir_start + codir_whole < codir_start || codir_it->room > CODIR_LARGEST_SECTION;
}

#endif
