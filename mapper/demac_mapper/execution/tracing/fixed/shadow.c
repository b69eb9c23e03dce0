/* Which instruction last wrote each address.
 *
 * A page has a cell for each word, and for each byte once a part of a word is written. When the room is used
 * up, a new page has one cell in all, which blurs its edges. */
#define _GNU_SOURCE
#include "trace.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE_BITS = 12, PAGE = 1 << PAGE_BITS, TABLE_BITS = 18, TABLE = 1 << TABLE_BITS, WORD_BITS = 2 };
enum { ONLY_READ = 1, LINE = 64 };

struct page {
    value *cells, whole;
    uint32_t shift;
};

static struct page *tables[TABLE];
static value *spare, *spare_end;

void *demac_reserve(uint64_t bytes)
{
    void *made = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (made == MAP_FAILED)
        abort();
    return made;
}

void demac_open_shadow(void)
{
    spare = demac_reserve(demac_header->shadow_room);
    spare_end = spare + demac_header->shadow_room / sizeof *spare;
}

static void divide(struct page *page, uint32_t shift)
{
    if (spare_end - spare < PAGE >> shift) {
        demac_header->flags |= IS_BLURRED;
        return;
    }
    for (int cell = 0; cell < PAGE >> shift; cell++)
        spare[cell] = page->cells[cell << shift >> page->shift];
    page->cells = spare;
    page->shift = shift;
    spare += PAGE >> shift;
}

static inline struct page *page_of(uintptr_t address)
{
    uint64_t number = (uint64_t)address >> PAGE_BITS;
    struct page **table = &tables[(number >> TABLE_BITS) % TABLE];
    if (!*table)
        *table = demac_reserve(TABLE * sizeof **table);
    struct page *page = &(*table)[number % TABLE];
    if (!page->cells) {
        *page = (struct page){&page->whole, 0, PAGE_BITS};
        divide(page, WORD_BITS);
    }
    return page;
}

/* How many of `bytes` lie in the cell that has the address. */
static inline uint64_t within(const struct page *page, uintptr_t address, uint64_t bytes)
{
    uint64_t size = 1u << page->shift, left = size - (address & (size - 1));
    return bytes < left ? bytes : left;
}

static inline void note(uintptr_t address, value user)
{
    struct footprint *own = &demac_footprints[demac_place_of(user)];
    own->leaps += address - own->latest + LINE - 1 >= 2 * LINE - 1;
    own->latest = address;
}

void demac_read(uintptr_t address, uint64_t bytes, value reader)
{
    note(address, reader);
    value writer = 0;
    uint64_t run = 0;
    for (uint64_t step; bytes; address += step, bytes -= step) {
        struct page *page = page_of(address);
        value *cell = &page->cells[address % PAGE >> page->shift];
        step = within(page, address, bytes);
        if (!*cell) {
            *cell = ONLY_READ;
            demac_footprints[demac_place_of(reader)].read += 1u << page->shift;
        }
        if (*cell != writer) {
            demac_add_edge(writer, reader, MEMORY, run);
            writer = *cell;
            run = 0;
        }
        run += step;
    }
    demac_add_edge(writer, reader, MEMORY, run);
}

void demac_write(uintptr_t address, uint64_t bytes, value writer)
{
    note(address, writer);
    for (uint64_t step; bytes; address += step, bytes -= step) {
        struct page *page = page_of(address);
        if (page->shift == WORD_BITS && within(page, address, bytes) < 1 << WORD_BITS)
            divide(page, 0);
        value *cell = &page->cells[address % PAGE >> page->shift];
        step = within(page, address, bytes);
        if (*cell < NONE || demac_place_of(*cell) != demac_place_of(writer))
            demac_footprints[demac_place_of(writer)].written += 1u << page->shift;
        *cell = writer;
    }
}
