/* The main thread's answers to the requests that only a guest gets. */
#include "runtime.h"

#include <stdlib.h>
#include <string.h>

static void receive(const int64_t *words)
{
    codir_own_place = (codir_place){(uint64_t)words[0], (int)words[1], (int)words[2], (unsigned)words[3], !!words[4]};
    codir_is_sharing = words[4];
    codir_share(0);
    codir_reply((struct message){.words = {as_word(codir_open_far_slots(0)), as_word(codir_begin_guest())}});
}

/* Moves a region's rows to or from the exchange file, where they follow each other from `offset`. */
static bool move(bool to_host, const struct region *region, int64_t *offset)
{
    for (int64_t row = 0; row < region->rows; row++, *offset += region->bytes)
        if (!codir_transfer(to_host, as_pointer(region->address + row * region->stride), region->bytes, *offset))
            return false;
    return true;
}

static bool start(const struct deed *deed, int64_t *offset)
{
    codir_frame *frame = codir_allocate((size_t)deed->region.stride);
    int64_t header = sizeof *frame;
    if (!codir_transfer(false, frame + 1, deed->region.bytes - header, *offset + header))
        return false;
    *offset += deed->region.bytes;
    if (codir_watch_arrival)
        codir_watch_arrival(frame);
    codir_invoke(frame, codir_tasks[deed->region.address], deed->kind == ACT_OFFER);
    return true;
}

static bool perform(const struct deed *deed, int64_t *offset)
{
    codir_slot slot = as_pointer(deed->region.address);
    if (deed->kind == ACT_WRITE)
        return move(false, &deed->region, offset);
    if (deed->kind == ACT_START || deed->kind == ACT_OFFER)
        return start(deed, offset);
    if (deed->kind == ACT_EXPECT)
        codir_expect(slot, (int)deed->region.rows);
    for (int64_t times = 0; deed->kind == ACT_SIGNAL && times < deed->region.rows; times++)
        codir_signal(slot);
    return true;
}

static void deliver(int64_t count, int64_t far_slots)
{
    struct deed deed = {0};
    bool succeeded = true;
    codir_open_far_slots((size_t)far_slots);
    codir_add_activity(1);
    for (int64_t offset = 0; succeeded && count-- > 0;) {
        succeeded = codir_transfer(false, &deed, sizeof deed, offset);
        offset += (int64_t)sizeof deed;
        succeeded = succeeded && perform(&deed, &offset);
    }
    /* A worker that is woken may take this thread's core, and the host should not wait for that. */
    codir_reply((struct message){.words = {succeeded, deed.region.address}});
    codir_hand_over();
}

static void gather(int64_t count)
{
    int64_t offset = count * (int64_t)sizeof(struct region), index = 0;
    struct region *regions = codir_fetch(offset);
    while (index < count && move(true, regions + index, &offset))
        index++;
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
    case REQUEST_DELIVER: deliver(words[0], words[1]); break;
    case REQUEST_GATHER: gather(words[0]); break;
    case REQUEST_TAKE: take(words[0], words[1]); break;
    case REQUEST_DISMISS: codir_reply(codir_end_guest()); break;
    default: abort();
    }
}
