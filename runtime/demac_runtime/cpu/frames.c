/* Memory for frames. Blocks from the kernel are cut into slabs, and slabs into frames of one size class.
 *
 * A frame is recycled by the worker that releases it. Where frames flow one way, from a worker that invokes
 * to one that steals, the thief returns as many as it gained through the depot. */
#include "runtime.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SLAB_BYTES = 8 * KB, FIRST_BLOCK_BYTES = MB, BLOCK_BYTES = 16 * MB, BATCH = 32 };

/* free() writes on the start of what it is given. This keeps the slots of an `each` readable after that, so
 * that a late signal is still reported as one. */
enum { EXTENSION_PREFIX = 32, HUGE_PAGE = 2 * MB };

struct block {
    _Alignas(CODIR_CACHE_LINE) struct block *older;
    size_t bytes, used;
};

struct slab {
    _Alignas(CODIR_CACHE_LINE) struct slab *older;
    size_t frame_bytes, count;
};

/* The first frame of a batch in the depot. The link lies over `done`, which every frame has. */
struct batch {
    codir_frame first;
    struct batch *next;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct block *blocks;
static struct slab *slabs;
static struct batch *depot[CODIR_SIZE_CLASSES];
static uint64_t slab_bytes;

static _Atomic uint64_t charged;
static __thread int adopted[CODIR_SIZE_CLASSES];

void codir_charge(enum fault purpose, size_t bytes)
{
    uint64_t total = charged += bytes;
    if (total > codir_memory_limit)
        codir_exhausted(purpose, total, codir_memory_limit);
}

_Noreturn void codir_refused(enum fault purpose, uint64_t bytes)
{
    codir_exhausted(purpose, charged + bytes, 0);
}

static size_t class_bytes(int size_class)
{
    int doublings = size_class - CODIR_FINE_LIMIT / 16;
    return doublings > 0 ? (size_t)CODIR_FINE_LIMIT << doublings : (size_t)size_class * 16;
}

static void add_block(size_t least)
{
    size_t bytes = blocks ? BLOCK_BYTES : FIRST_BLOCK_BYTES;
    if (bytes < least + sizeof *blocks)
        bytes = least + sizeof *blocks;
    struct block *block = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED)
        codir_refused(FAULT_FRAMES_EXHAUSTED, bytes);
    /* A deep recursion would spend most of its time on page faults. */
    if (blocks)
        madvise(block, bytes, MADV_HUGEPAGE);
    *block = (struct block){blocks, bytes, sizeof *block};
    blocks = block;
}

static struct slab *add_slab(size_t frame_bytes)
{
    size_t bytes = frame_bytes < SLAB_BYTES / 2 ? SLAB_BYTES : frame_bytes + sizeof *slabs;
    codir_charge(FAULT_FRAMES_EXHAUSTED, bytes);
    slab_bytes += bytes;
    if (!blocks || blocks->bytes - blocks->used < bytes)
        add_block(bytes);
    struct slab *slab = (struct slab *)((char *)blocks + blocks->used);
    blocks->used += bytes;
    *slab = (struct slab){slabs, frame_bytes, (bytes - sizeof *slab) / frame_bytes};
    return slabs = slab;
}

static codir_frame *frame_in(struct slab *slab, size_t index)
{
    return (codir_frame *)((char *)(slab + 1) + index * slab->frame_bytes);
}

CODIR_SLOW void codir_refill(int size_class)
{
    struct slab *slab = NULL;
    pthread_mutex_lock(&mutex);
    struct batch *batch = depot[size_class];
    if (batch)
        depot[size_class] = batch->next;
    else
        slab = add_slab(class_bytes(size_class));
    pthread_mutex_unlock(&mutex);

    codir_frame *list = batch ? &batch->first : NULL;
    for (size_t index = slab ? slab->count : 0; index-- > 0;) {
        codir_frame *frame = frame_in(slab, index);
        frame->next_free = list;
        codir_claim(frame, 0, CODIR_FRAME, size_class);
        list = frame;
    }
    codir_self.free_frames[size_class] = list;
}

/* Notes that a frame from another worker is, or will be, on this one's free list. */
void codir_adopt(int size_class)
{
    codir_frame *first = codir_self.free_frames[size_class], *last = first;
    int count = 1;
    if (++adopted[size_class] < BATCH || !first)
        return;
    for (; count < BATCH && last->next_free; count++)
        last = last->next_free;
    codir_self.free_frames[size_class] = last->next_free;
    last->next_free = NULL;
    adopted[size_class] -= count;

    struct batch *batch = (struct batch *)first;
    pthread_mutex_lock(&mutex);
    batch->next = depot[size_class];
    depot[size_class] = batch;
    pthread_mutex_unlock(&mutex);
}

/* Between runs. It also forgets instances that a run left waiting. The main thread empties its own lists. */
void codir_reset_frames(void)
{
    EACH_WORKER(index) {
        codir_worker *worker = codir_workers[index];
        memset(worker->free_frames, 0, sizeof worker->free_frames);
        worker->ladder.next_free = NULL;
        worker->rungs = 0;
    }
    memset(depot, 0, sizeof depot);
    while (blocks && (blocks->older || blocks->bytes > FIRST_BLOCK_BYTES)) {
        struct block *older = blocks->older;
        munmap(blocks, blocks->bytes);
        blocks = older;
    }
    if (blocks)
        blocks->used = sizeof *blocks;
    slabs = NULL;
    charged -= slab_bytes;
    slab_bytes = 0;
}

/* Once nothing is enabled or running, the frames that are left are those that still owe their `done`. */
void codir_each_live_frame(void (*visit)(codir_frame *, void *), void *context)
{
    for (struct slab *slab = slabs; slab; slab = slab->older)
        for (size_t index = 0; index < slab->count; index++)
            if (frame_in(slab, index)->count == CODIR_DONE_HOLD)
                visit(frame_in(slab, index), context);
}

/* The host watches the total of the heap, so only a request that could never fit is checked here. */
void *codir_extend(size_t size)
{
    if (size > codir_memory_limit)
        codir_exhausted(FAULT_FRAMES_EXHAUSTED, size, codir_memory_limit);
    size_t unit = size >= HUGE_PAGE ? HUGE_PAGE : 16;
    char *memory = aligned_alloc(unit, (EXTENSION_PREFIX + size + unit - 1) & ~(unit - 1));
    if (!memory)
        codir_refused(FAULT_FRAMES_EXHAUSTED, size);
    return memory + EXTENSION_PREFIX;
}

void codir_map_pages(void *memory, size_t bytes)
{
    size_t skipped = (uintptr_t)memory % (size_t)getpagesize();
    if (bytes >= HUGE_PAGE)
        madvise((char *)memory - skipped, bytes + skipped, MADV_HUGEPAGE);
    madvise((char *)memory - skipped, bytes + skipped, POPULATE_WRITE);
}

CODIR_SLOW void codir_free_extension(codir_frame *frame)
{
    char *extension;
    memcpy(&extension, frame + 1, sizeof extension);
    free(extension - EXTENSION_PREFIX);
}
