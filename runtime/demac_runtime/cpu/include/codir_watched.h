/* With CODIR_WATCHED, every primitive is a call into trace/ or check/, and nothing is put off or nested. Part of
 * <codir_machine.h>. */
#ifndef CODIR_WATCHED_H
#define CODIR_WATCHED_H

void codir_watch_begin(void *argument, _Bool is_start);
void *codir_watch_allocate(__SIZE_TYPE__ size);
void *codir_watch_extend(__SIZE_TYPE__ size);
void codir_watch_invoke(codir_frame *frame, codir_task start, _Bool movable);
void codir_watch_open_frame(codir_frame *frame, __SIZE_TYPE__ size);
void codir_watch_open(codir_frame *frame, codir_counter *counter, codir_task fire, int count, _Bool once);
void codir_watch_signal(codir_slot slot);
void codir_watch_expect(codir_slot slot, int count);
void codir_watch_rearm(codir_slot slot, int reset);
void codir_watch_end(codir_frame *frame, _Bool gave_done, int flags);
void codir_watch_discard(codir_frame *frame);

/* The checking mode is also told what an instance has declared, and where it gives `done`. */
enum codir_access { CODIR_IN = 1, CODIR_OUT, CODIR_INOUT };
typedef struct {
    const char *name, *text;
    const volatile void *pointer;
    long long element_bytes, first, length, rows, stride;
    enum codir_access access;
} codir_section;

void codir_check_instance(codir_slot done, _Bool contained, _Bool movable, const codir_section *, int count);
void codir_check_give(void);
void codir_check_send(const void *from, codir_ref to, __SIZE_TYPE__ bytes);

#ifdef CODIR_WATCHED
#define CODIR_PUTS_OFF
typedef void codir_ending;
#define codir_begin(frame_size, is_start)         \
    codir_watch_begin(codir_argument, is_start); \
    __attribute__((unused)) codir_ending *const codir_later = 0
#define codir_allocate(size) codir_watch_allocate(size)
#define codir_extend(size) codir_watch_extend(size)
#define codir_invoke(frame, start, movable) codir_watch_invoke(frame, start, movable)
#define codir_invoke_last(later, frame, start, movable) codir_watch_invoke(frame, start, movable)
#define codir_open_frame(frame, size) codir_watch_open_frame(frame, size)
#define codir_open_counter(frame, counter, fire, count, once) codir_watch_open(frame, counter, fire, count, once)
#define codir_open_firing(frame, counter, fire, once) \
    codir_watch_open(frame, counter, fire, (once) ? 0 : CODIR_BUSY, once)
#define codir_open_member(frame, member, fire, number, count, once) \
    ((member)->index = number, codir_watch_open(frame, &(member)->counter, fire, count, once))
#define codir_signal(slot) codir_watch_signal(slot)
#define codir_signal_last(later, slot) codir_watch_signal(slot)
#define codir_expect(slot, count) codir_watch_expect(slot, count)
#define codir_rearm_last(later, slot, reset) codir_watch_rearm(slot, reset)
#define codir_end(frame, gave_done, flags) codir_watch_end(frame, gave_done, flags)
#define codir_discard(frame) codir_watch_discard(frame)

#if CODIR_CHECKS
#define codir_send(from, to, bytes) codir_check_send(from, to, bytes)
#endif
#endif

#endif
