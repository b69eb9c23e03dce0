/* The primitives of a checked run. They add to its graph, never reuse a frame, and pick the next task at random. */
#include "checking.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NEWEST = 8 };

/* Moments that a slot's next firing will follow, or at which an instance's tasks ended. */
struct link {
    struct moment moment;
    number next;
};

struct instance {
    codir_frame *frame;
    size_t frame_bytes, extension_bytes;
    char *extension;
    struct moment invoked;
    number born, ends, caller;
    bool is_tail;
    codir_slot done;
    struct use gave;
    struct declared *own, *bounds;
};

const unsigned codir_rung_bytes = 0;
const struct declared *codir_bounds;
bool codir_in_task;

static LIST(struct link) links;
static LIST(struct instance) instances;
static number running;
static bool giving;

void codir_found(enum finding finding, site where, const struct use *other, const char *format, ...)
{
    char text[512], act[16];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    snprintf(act, sizeof act, "%d", other ? (int)other->act : -1);
    int64_t ours = codir_function_of(codir_now.task), theirs = other ? codir_function_of(other->when.task) : -1;
    codir_report((struct message){EVENT_FINDING, {finding, where, ours, other ? other->where : 0, theirs}}, text, act);
}

static struct instance *current(void) { return &instances.items[running]; }

static void add(number *list, struct moment moment) { *list = APPEND(links, moment, *list); }

static void follow_all(number list)
{
    for (; list; list = links.items[list].next)
        codir_follow(links.items[list].moment);
}

/* A slot has the signals for its next firing, and those of the one that is enabled. */
static number *pending(const codir_counter *slot) { return codir_note_for(slot); }
static number *counted(const codir_counter *slot) { return codir_note_for(&slot->frame); }

static void add_instance(codir_frame *frame, size_t bytes)
{
    codir_renew((uintptr_t)frame, bytes);
    *codir_note_for(frame) = APPEND(instances, frame, bytes, .born = codir_now.clock);
}

void *codir_watch_allocate(size_t size)
{
    codir_frame *frame = codir_allocate(size);
    add_instance(frame, size);
    return frame;
}

void *codir_watch_extend(size_t size)
{
    current()->extension = codir_extend(size);
    current()->extension_bytes = size;
    codir_renew((uintptr_t)current()->extension, size);
    return current()->extension;
}

void codir_watch_begin(void *argument, bool is_start)
{
    codir_begin_task(codir_task_index(codir_self.running));
    codir_counter *firing = is_start ? NULL : argument;
    if (is_start && !*codir_note_for(argument))
        add_instance(argument, codir_entry_bytes);
    running = *codir_note_for(is_start ? argument : firing->frame);
    codir_follow(current()->invoked);
    if (firing)
        follow_all(*counted(firing));
    codir_bounds = current()->bounds;
    codir_in_task = true;
}

void codir_check_instance(codir_slot done, bool contained, bool movable, const codir_section *sections, int count)
{
    struct instance *instance = current();
    instance->done = done;
    if (!contained)
        return;
    size_t bytes = sizeof *instance->own + (size_t)count * sizeof *sections;
    codir_charge(FAULT_HEAP_EXHAUSTED, bytes);
    if (!(instance->own = malloc(bytes)))
        codir_refused(FAULT_HEAP_EXHAUSTED, bytes);
    codir_section *copies = memcpy(instance->own + 1, sections, (size_t)count * sizeof *sections);
    *instance->own = (struct declared){copies, count, movable, instance->born, codir_now.clock, 0};
    codir_check_claims(instance->own, instance->bounds, CALLER);
    codir_bounds = instance->bounds = instance->own;
}

void codir_check_give(void)
{
    if (current()->gave.where)
        codir_found(FINDING_DONE_TWICE, CALLER, &current()->gave, "%s", "");
    current()->gave = (struct use){codir_now, CALLER, SIGNAL, 0};
    giving = true;
}

void codir_watch_invoke(codir_frame *frame, codir_task start, bool movable)
{
    struct instance *callee = &instances.items[*codir_note_for(frame)];
    callee->invoked = codir_tick();
    callee->caller = running;
    callee->bounds = current()->bounds;
    callee->is_tail = giving;
    giving = false;
    codir_invoke(frame, start, movable);
}

void codir_watch_open_frame(codir_frame *frame, size_t size) { codir_open_frame(frame, size); }

void codir_watch_open(codir_frame *frame, codir_counter *counter, codir_task fire, int count, bool once)
{
    codir_open_counter(frame, counter, fire, count, once);
    *pending(counter) = *counted(counter) = 0;
    add(pending(counter), codir_tick());
}

static size_t queued(void) { return (size_t)(codir_self.top - codir_self.bottom); }

static void note_if_enabled(const codir_counter *slot, size_t queued_before)
{
    if (queued() > queued_before) {
        *counted(slot) = *pending(slot);
        *pending(slot) = 0;
    }
}

static void count(codir_slot handle, site where, void (*change)(codir_counter *, int), int amount)
{
    codir_counter *slot = codir_slot_counter(handle);
    size_t before = queued();
    codir_use((uintptr_t)&slot->head.count, 1, SIGNAL, where);
    if (amount < 0)
        add(pending(slot), codir_tick());
    change(slot, amount);
    note_if_enabled(slot, before);
}

static void signal_once(codir_counter *slot, int amount)
{
    (void)amount;
    codir_signal(codir_counter_slot(slot));
}

static void expect(codir_counter *slot, int amount) { codir_expect(codir_counter_slot(slot), amount); }

void codir_watch_signal(codir_slot slot)
{
    if (giving && slot == current()->done) {
        giving = false;
        /* The instances that passed their `done` on to this one end with it. */
        for (struct instance *each = current();; each = &instances.items[each->caller]) {
            if (each->own && each->caller) { /* the entry's results are taken when the run ends */
                codir_check_results(each->own, CALLER);
                each->own->finished = CALLER;
            }
            if (!each->is_tail)
                break;
        }
    }
    count(slot, CALLER, signal_once, -1);
}

void codir_watch_expect(codir_slot slot, int amount) { count(slot, CALLER, expect, amount); }

void codir_watch_rearm(codir_slot handle, int reset)
{
    codir_counter *slot = codir_slot_counter(handle);
    size_t before = queued();
    add(pending(slot), codir_tick());
    codir_rearm_slowly(slot, reset);
    note_if_enabled(slot, before);
}

static uint64_t draw(void)
{
    uint64_t mixed = codir_seed += 0x9E3779B97F4A7C15u;
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9u;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EBu;
    return mixed ^ mixed >> 31;
}

/* Mostly one of the newest, so that a recursion does not unfold breadth first. */
static void choose_next(void)
{
    size_t choices = queued() > NEWEST && draw() % 8 ? NEWEST : queued();
    if (choices > 1) {
        codir_head **newest = codir_self.top - 1, **chosen = newest - draw() % choices, *entry = *chosen;
        *chosen = *newest;
        *newest = entry;
    }
}

/* The frame is certain to last only until each of its tasks has ended, so its release follows just those. */
static void finish(bool releases)
{
    struct instance *instance = current();
    add(&instance->ends, codir_tick());
    if (releases) {
        codir_begin_task(codir_function_of(instance->gave.when.task));
        follow_all(instance->ends);
        site where = instance->gave.where;
        codir_use((uintptr_t)instance->frame, instance->frame_bytes, RELEASE, where);
        codir_use((uintptr_t)instance->extension, instance->extension_bytes, RELEASE, where);
    }
    codir_in_task = false;
    choose_next();
}

void codir_watch_end(codir_frame *frame, bool gave_done, int flags)
{
    codir_count_task(codir_self.running == frame->task, flags);
    finish(codir_count_end(frame, gave_done) == 0);
}

void codir_watch_discard(codir_frame *frame)
{
    (void)frame;
    codir_count_task(true, CODIR_FIRED);
    finish(true);
}
