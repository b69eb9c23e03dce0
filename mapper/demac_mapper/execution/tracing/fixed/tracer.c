/* What rewritten code calls. It follows each stretch of instructions through its table, as the stretch ends.
 *
 * A function keeps the makers of its values in a frame on its own stack, so `longjmp` and exceptions need no care. */
#define _GNU_SOURCE
#include "trace.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum action { PLAIN, LOAD, STORE, UPDATE, COPY, FILL, CALL, RETURN, HIDDEN, JUMP };
enum { MOST_ARGUMENTS = 32, MOST_PHIS = 256 };

struct function {
    const char *text;
    uint32_t size, slots, parameters, text_at, shared;
};

/* Slot 0 stays empty, and takes the place of a constant. Slot 1 takes results that nothing uses. */
struct frame {
    value caller;
    uint32_t context, block, awaited, is_direct;
    value slots[];
};

struct header *demac_header;
struct footprint *demac_footprints;

static struct context *contexts;
static uint32_t *callees; /* for a call's place, its latest context */
static bool has_owner;
static __thread enum { UNSEEN, TRACED, IGNORED } thread __attribute__((tls_model("initial-exec")));

static struct {
    value node, result, arguments[MOST_ARGUMENTS];
    uint32_t context;
    uintptr_t callee;
} call;

static void ignore_fork(void) { thread = IGNORED; }

/* The trial's library would redirect `open`. */
static void begin(void)
{
    const char *path = getenv("DEMAC_TRACE");
    int file = path ? syscall(SYS_openat, AT_FDCWD, path, O_RDWR) : -1;
    demac_header = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (demac_header == MAP_FAILED)
        abort();
    close(file);
    contexts = demac_part(demac_header->contexts_at);
    demac_footprints = demac_part(demac_header->footprints_at);
    callees = demac_reserve(PLACES * sizeof *callees);
    demac_header->contexts = demac_header->places = 1;
    demac_open_graph();
    demac_open_shadow();
    pthread_atfork(NULL, NULL, ignore_fork);
}

static void meet_thread(void)
{
    thread = IGNORED;
    if (!__atomic_exchange_n(&has_owner, true, __ATOMIC_SEQ_CST)) {
        begin();
        thread = TRACED;
    } else if (demac_header) {
        __atomic_fetch_or(&demac_header->flags, SAW_THREADS, __ATOMIC_RELAXED);
    }
}

/* Zero if there is no room. */
static uint32_t new_context(struct function *function, uint32_t parent, uint32_t place)
{
    struct header *h = demac_header;
    size_t length = function->shared ? 0 : strlen(function->text) + 1;
    if (h->contexts == h->context_room || h->places + function->size > PLACES || h->text_bytes + length > h->text_room)
        return 0;
    if (length) {
        function->text_at = h->text_bytes;
        function->shared = h->contexts;
        memcpy(demac_part(h->text_at + h->text_bytes), function->text, length);
        h->text_bytes += length;
    }
    contexts[h->contexts] =
        (struct context){parent, place, h->places, function->size, function->text_at, callees[place], function};
    h->places += function->size;
    return callees[place] = h->contexts++;
}

/* A recursion has one context, and so has every later call once half of the room is gone. */
static uint32_t context_for(struct function *function)
{
    uint32_t place = demac_place_of(call.node);
    for (uint32_t each = callees[place]; each; each = contexts[each].sibling)
        if (contexts[each].function == function)
            return each;
    for (uint32_t each = call.context; each; each = contexts[each].parent)
        if (contexts[each].function == function)
            return each;
    bool is_crowded = demac_header->places > PLACES / 2 || demac_header->contexts > demac_header->context_room / 2;
    return is_crowded && function->shared ? function->shared : new_context(function, call.context, place);
}

void demac_trace_enter(struct frame *frame, struct function *function, uintptr_t address)
{
    if (thread == UNSEEN)
        meet_thread();
    frame->context = 0;
    if (thread != TRACED)
        return;
    *frame = (struct frame){call.node, context_for(function), 0, 1, address == call.callee};
    if (!frame->context) {
        demac_header->flags |= IS_FULL;
        thread = IGNORED;
    }
    memset(frame->slots, 0, function->slots * sizeof(value));
    /* What a library's function calls back gets its arguments from that function. */
    for (uint32_t each = 0; each < function->parameters; each++)
        frame->slots[2 + each] = frame->is_direct && each < MOST_ARGUMENTS ? call.arguments[each] : call.node;
    call.callee = call.result = 0;
}

/* The table has the phis' slots, and then for each block before this one its number and their sources. */
static inline const uint32_t *take_phis(struct frame *frame, const uint32_t *table)
{
    uint32_t phis = *table++, blocks = *table++;
    const uint32_t *row = table + phis, *end = row + blocks * (phis + 1);
    while (row < end && *row != frame->block)
        row += phis + 1;
    value taken[MOST_PHIS];
    uint32_t count = row == end ? 0 : phis < MOST_PHIS ? phis : MOST_PHIS;
    for (uint32_t each = 0; each < count; each++)
        taken[each] = frame->slots[row[1 + each]];
    for (uint32_t each = 0; each < count; each++)
        frame->slots[table[each]] = taken[each];
    return end;
}

static inline value latest(const value *slots, const uint32_t *numbers, uint32_t count, uint32_t stride, value found)
{
    for (; count; count--, numbers += stride)
        found = slots[*numbers] > found ? slots[*numbers] : found;
    return found;
}

/* `seen` has the addresses and the lengths that the stretch has used, in order. */
void demac_trace_run(struct frame *frame, const uint32_t *table, const uint64_t *seen)
{
    if (thread != TRACED || !frame->context)
        return;
    thread = IGNORED; /* in case a signal's handler runs */
    value *slots = frame->slots;
    if (call.result >= NONE)
        slots[frame->awaited] = call.result;
    call.result = 0;

    uint32_t block = *table++, place = contexts[frame->context].base + *table++;
    table = take_phis(frame, table);
    frame->block = block;
    uint32_t branches = *table++;
    value decider = latest(slots, table, branches, 1, frame->caller);
    table += branches;

    for (uint32_t left = *table++; left; left--, place++) {
        enum action action = table[0];
        uint32_t result = table[1], bytes = table[2], operands = table[3];
        const uint32_t *operand = table + 4;
        table = operand + 2 * operands;
        if (action == HIDDEN) {
            slots[result] = latest(slots, operand, operands, 2, 0);
            continue;
        }
        if (action == JUMP) { /* to whichever task the scheduler has next, which owes this one nothing */
            call.node = frame->caller;
            call.context = contexts[frame->context].parent;
            continue;
        }
        value node = demac_add_node(place);
        demac_add_edge(decider, node, CONTROL, 1);
        decider = 0;
        for (uint32_t each = 0; each < operands; each++)
            demac_add_edge(slots[operand[2 * each]], node, DATA, operand[2 * each + 1]);

        if (action == LOAD || action == UPDATE)
            demac_read(*seen, bytes, node);
        if (action == STORE || action == UPDATE)
            demac_write(*seen, bytes, node);
        if (action == COPY)
            demac_read(seen[2], seen[1], node);
        if (action == COPY || action == FILL)
            demac_write(seen[0], seen[1], node);
        if (action == CALL) {
            for (uint32_t each = 0; each < operands && each < MOST_ARGUMENTS; each++)
                call.arguments[each] = slots[operand[2 * each]];
            call.node = node;
            call.context = frame->context;
            call.callee = *seen;
            frame->awaited = result;
        }
        if (action == RETURN) {
            call.result = frame->is_direct ? node : 0;
            call.node = frame->caller;
            call.context = contexts[frame->context].parent;
        }
        seen += action == COPY ? 3 : action == FILL ? 2 : action != PLAIN;
        slots[result] = node;
    }
    thread = TRACED;
}
