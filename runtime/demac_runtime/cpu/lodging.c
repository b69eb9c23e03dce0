/* The main thread's answers to the requests that only a guest gets. */
#include "runtime.h"

#include <stdlib.h>
#include <string.h>

char codir_handed_in[MOST_HANDED_IN];

static void receive(const int64_t *words)
{
    codir_own_place = (codir_place){(uint64_t)words[0], (int)words[1], (int)words[2], (unsigned)words[3], !!words[4]};
    codir_is_sharing = words[4];
    codir_share(0);
    codir_begin_guest();
}

/* Where a delivery is being read: in the exchange file, or in what was handed in. */
struct source {
    bool is_handed_in;
    int64_t offset;
};

static void read_into(void *memory, int64_t bytes, struct source *source)
{
    if (source->is_handed_in)
        memcpy(memory, codir_handed_in + source->offset, (size_t)bytes);
    else if (!codir_transfer(false, memory, bytes, source->offset))
        codir_fault(FAULT_BAD_ADDRESS, as_word(memory));
    source->offset += bytes;
}

static void store(const struct region *region, struct source *source)
{
    if (source->is_handed_in) {
        for (int64_t row = 0; row < region->rows; row++)
            read_into(as_pointer(region->address + row * region->stride), region->bytes, source);
        return;
    }
    if (!codir_transfer_rows(false, region, source->offset))
        codir_fault(FAULT_BAD_ADDRESS, region->address);
    source->offset += region->rows * region->bytes;
}

static void start(const struct deed *deed, struct source *source)
{
    codir_frame *frame = codir_allocate((size_t)deed->region.stride);
    source->offset += (int64_t)sizeof *frame;
    read_into(frame + 1, deed->region.bytes - (int64_t)sizeof *frame, source);
    if (codir_watch_arrival)
        codir_watch_arrival(frame);
    codir_invoke(frame, codir_tasks[deed->region.address], deed->kind == ACT_OFFER);
}

static void perform(const struct deed *deed, struct source *source)
{
    const struct region *region = &deed->region;
    if (deed->kind == ACT_START || deed->kind == ACT_OFFER)
        start(deed, source);
    else if (deed->kind == ACT_EXPECT)
        codir_expect(as_pointer(region->address), (int)region->rows);
    else if (deed->kind == ACT_WRITE)
        store(region, source);
    for (int64_t times = 0; deed->kind == ACT_SIGNAL && times < region->rows; times++)
        codir_signal(as_pointer(region->address));
}

static void deliver(int64_t count, int64_t far_slots, bool is_handed_in)
{
    struct source source = {is_handed_in, 0};
    codir_open_far_slots((size_t)far_slots);
    codir_begin_delivery();
    for (struct deed deed; count-- > 0; perform(&deed, &source))
        read_into(&deed, sizeof deed, &source);
    /* A worker that is woken may take this thread's core, and the host should not wait for that. */
    if (!is_handed_in)
        codir_reply((struct message){0});
    codir_hand_over();
}

static void gather(int64_t count)
{
    int64_t offset = count * (int64_t)sizeof(struct region), index = 0;
    struct region *regions = codir_fetch(offset);
    for (; index < count && codir_transfer_rows(true, regions + index, offset); index++)
        offset += regions[index].rows * regions[index].bytes;
    codir_reply((struct message){.words = {index == count, index == count ? 0 : regions[index].address}});
    free(regions);
}

static void keep(codir_frame *frame, const struct wanted *kind, size_t place)
{
    int64_t address = as_word(frame), offset = (int64_t)place * ((int64_t)sizeof address + kind->arguments_end);
    if (!codir_transfer(true, &address, sizeof address, offset)
        || !codir_transfer(true, frame, kind->arguments_end, offset + (int64_t)sizeof address))
        codir_refused(FAULT_HEAP_EXHAUSTED, (uint64_t)kind->arguments_end);
}

static void take(int64_t kinds, int64_t most)
{
    const struct wanted *kind = NULL;
    struct wanted *table = codir_fetch(kinds * (int64_t)sizeof *table);
    size_t count = codir_take_invokes(table, (size_t)kinds, (size_t)most, &kind, keep);
    if (count)
        codir_flush_printed();
    codir_reply((struct message){.words = {(int64_t)count, count ? kind->task : 0}});
    free(table);
}

void codir_answer_guest(enum request kind, const int64_t *words)
{
    switch (kind) {
    case REQUEST_RECEIVE: receive(words); break;
    case REQUEST_DELIVER: deliver(words[0], words[1], false); break;
    case REQUEST_HAND_IN: deliver(words[0], words[1], true); break;
    case REQUEST_GATHER: gather(words[0]); break;
    case REQUEST_TAKE: take(words[0], words[1]); break;
    case REQUEST_DISMISS: codir_end_guest(); break;
    case REQUEST_LANDMARKS:
        codir_reply((struct message){.words = {as_word(codir_open_far_slots(0)), as_word(codir_root())}});
        break;
    default: abort();
    }
}
