/* For every byte, its last write and the reads since. Two uses conflict unless the language orders them. */
#include "checking.h"

#include <stdlib.h>

enum { PAGE_BITS = 12, PAGE = 1 << PAGE_BITS, GRAIN = 16, BUCKETS = 1 << 16, RECENT = 256 };

struct cell {
    number write, reads;
};

struct page {
    struct page *next;
    uintptr_t index;
    struct cell cells[PAGE];
    number births[PAGE / GRAIN];
    number notes[PAGE / sizeof(void *)];
};

static struct page *buckets[BUCKETS];
static LIST(struct use) uses;

static struct page *page_of(uintptr_t address, bool makes)
{
    uintptr_t index = address >> PAGE_BITS;
    struct page **bucket = &buckets[index % BUCKETS], *page = *bucket;
    while (page && page->index != index)
        page = page->next;
    if (!page && makes) {
        codir_charge(FAULT_HEAP_EXHAUSTED, sizeof *page);
        if (!(page = calloc(1, sizeof *page)))
            codir_refused(FAULT_HEAP_EXHAUSTED, sizeof *page);
        page->next = *bucket;
        page->index = index;
        *bucket = page;
    }
    return page;
}

number *codir_note_for(const void *object)
{
    return &page_of((uintptr_t)object, true)->notes[(uintptr_t)object % PAGE / sizeof(void *)];
}

number codir_birth(uintptr_t address)
{
    struct page *page = page_of(address, false);
    return page ? page->births[address % PAGE / GRAIN] : 0;
}

number codir_last_write(uintptr_t address)
{
    struct page *page = page_of(address, false);
    number write = page ? page->cells[address % PAGE].write : 0;
    return write ? uses.items[write].when.clock : 0;
}

/* Newly allocated memory has no past. */
void codir_renew(uintptr_t address, size_t bytes)
{
    number now = codir_tick().clock + 1;
    for (uintptr_t end = address + bytes; address < end;) {
        struct page *page = page_of(address, true);
        do {
            page->cells[address % PAGE] = (struct cell){0};
            page->births[address % PAGE / GRAIN] = now;
        } while (++address < end && address % PAGE);
    }
}

static bool is_atomic(enum act act) { return act == ATOMIC_READ || act == ATOMIC_WRITE; }
static bool changes(enum act act) { return act == WRITE || act == ATOMIC_WRITE || act >= RELEASE; }

static void require_order(const struct use *earlier, enum act act, site where)
{
    if (earlier->act >= RELEASE && act != COPY)
        codir_found(act == SIGNAL ? FINDING_DEAD_SIGNAL : FINDING_DEAD_ACCESS, where, earlier, "%d", act);
    if (is_atomic(act) && is_atomic(earlier->act)) {
        if (earlier->act == ATOMIC_WRITE)
            codir_follow(earlier->when);
    } else if (!codir_precedes(earlier->when)) {
        codir_found(FINDING_RACE, where, earlier, "%d", act);
    }
}

/* What the running task has just done to a byte with the same past, it need not work out again. */
static struct cell after(struct cell before, enum act act, site where)
{
    static struct recent {
        struct cell before, after;
        number clock;
        site where;
        enum act act;
    } recents[RECENT];
    struct recent *recent = &recents[(before.write * 31 + before.reads * 7 + where) % RECENT];
    if (recent->clock == codir_now.clock && recent->where == where && recent->act == act
        && recent->before.write == before.write && recent->before.reads == before.reads)
        return recent->after;

    if (before.write)
        require_order(&uses.items[before.write], act, where);
    struct cell result = before;
    if (changes(act)) {
        for (number read = before.reads; read; read = uses.items[read].earlier)
            require_order(&uses.items[read], act, where);
        static number last;
        if (!last || uses.items[last].when.clock != codir_now.clock || uses.items[last].where != where
            || uses.items[last].act != act)
            last = APPEND(uses, codir_now, where, act, 0);
        result = (struct cell){last, 0};
    } else {
        /* A task's latest read stands for its earlier ones. */
        const struct use *newest = before.reads ? &uses.items[before.reads] : NULL;
        bool repeats = newest && newest->when.task == codir_now.task && newest->act == act;
        if (!repeats || newest->when.clock != codir_now.clock) {
            number earlier = repeats ? newest->earlier : before.reads;
            result.reads = APPEND(uses, codir_now, where, act, earlier);
        }
    }
    *recent = (struct recent){before, result, codir_now.clock, where, act};
    return result;
}

void codir_use(uintptr_t address, size_t bytes, enum act act, site where)
{
    struct cell before = {UINT32_MAX, 0}, result = {0};
    for (uintptr_t end = address + bytes; address < end;) {
        struct page *page = page_of(address, true);
        do {
            struct cell *cell = &page->cells[address % PAGE];
            if (cell->write != before.write || cell->reads != before.reads)
                result = after(before = *cell, act, where);
            *cell = result;
        } while (++address < end && address % PAGE);
    }
}
