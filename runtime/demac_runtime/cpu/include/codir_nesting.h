/* Procedures that fork and join, run as nested C calls until one of their invokes is stolen. Part of
 * <codir_machine.h>; docs/cpu.md says how it works. */
#ifndef CODIR_NESTING_H
#define CODIR_NESTING_H

#define CODIR_NESTS 1

/* A frame with its join's slot. A free rung's `next_free` is the rung for the calls inside its own. */
typedef struct {
    codir_frame header;
    codir_counter join;
} codir_rung;

/* The state of one nested instance. It is a local variable, which the C compiler keeps in registers. */
typedef struct {
    codir_offer *base, *top; /* its offers */
    codir_frame *outer, *rung;
    codir_task join;
    int reset;   /* the join's */
    int owed;    /* the signals that its join would lack once every invoke so far had answered */
    int away;    /* the invokes that have not */
    int invoked; /* those that are not yet in the worker's counts */
    _Bool gave;  /* `done` has been given */
    _Bool paid;  /* and the caller is to count that signal */
} codir_nest;

/* The size of every frame that has a join and nests. It is generated with `codir_tasks`. */
extern const unsigned codir_rung_bytes;

CODIR_SLOW _Bool codir_extend_ladder(codir_frame *outer);
CODIR_SLOW void codir_answer_offer(codir_offer *base, codir_offer *top);
CODIR_SLOW _Bool codir_reclaim_slowly(codir_offer *offer, const codir_callee *callee);
CODIR_SLOW void codir_refuse_nesting(void);
void codir_suspend(codir_frame *outer, codir_task start, codir_task join, int reset, int missing, _Bool gave_done);
void codir_strand(const codir_callee *callee, const void *frame);
__attribute__((noreturn, cold)) void codir_overrun_of(codir_task codelet);

enum { CODIR_SPENT = -1 }; /* as `missing`: the join has fired */

CODIR_INLINE _Bool codir_may_nest(codir_frame *outer)
{
    char *stack;
#if defined __x86_64__
    __asm__("mov %%rsp, %0" : "=r"(stack));
#else
    __asm__("mov %0, sp" : "=r"(stack));
#endif
    if (CODIR_UNLIKELY(stack < codir_self.stack_mark))
        return 0;
    return !CODIR_UNLIKELY(!outer->next_free) || codir_extend_ladder(outer);
}

/* Where a start task begins nesting. */
CODIR_INLINE codir_frame *codir_ladder(void)
{
    if (CODIR_UNLIKELY(!codir_self.ladder.next_free))
        codir_extend_ladder(&codir_self.ladder);
    return &codir_self.ladder;
}

CODIR_INLINE codir_nest codir_begin_nest(codir_offer *base, codir_frame *outer, codir_task start, codir_task join)
{
    codir_announce(start);
    return (codir_nest){.base = base, .top = base, .outer = outer, .rung = outer->next_free, .join = join};
}

CODIR_INLINE codir_slot codir_nest_slot(const codir_nest *nest)
{
    return codir_counter_slot(&((codir_rung *)nest->rung)->join);
}

CODIR_INLINE void codir_nest_signal(codir_nest *nest) { nest->owed--; }

CODIR_INLINE void codir_nest_expect(codir_nest *nest, int count)
{
    if (CODIR_UNLIKELY(nest->owed + nest->away <= 0))
        codir_overrun_of(nest->join);
    if (CODIR_UNLIKELY(count <= -CODIR_MAX_COUNT || count >= CODIR_MAX_COUNT - nest->owed - nest->away))
        codir_fail(CODIR_BAD_COUNT, count);
    nest->owed += count;
    if (count < 0 && nest->owed < 0 && nest->away == 0)
        nest->owed = 0;
}

CODIR_INLINE void codir_nest_give(codir_nest *nest, _Bool paid)
{
    if (nest->gave)
        codir_fail(CODIR_DONE_TWICE, 0);
    nest->gave = 1;
    nest->paid = paid;
}

/* Notes an invoke that will signal the join. */
CODIR_INLINE void codir_nest_fork(codir_nest *nest)
{
    nest->owed--;
    nest->away++;
    nest->invoked++;
}

/* If a callee did not end within its call, it will signal the slot itself, and no offer is left. */
CODIR_INLINE void codir_nest_return(codir_nest *nest, _Bool ended)
{
    if (CODIR_UNLIKELY(!ended))
        nest->top = nest->base;
    else
        nest->away--;
}

/* Once the arguments are stored at `top`. The alarm is read last, as in codir_push. */
CODIR_INLINE void codir_publish(codir_nest *nest, const codir_callee *callee)
{
    CODIR_PUBLISH(nest->top->callee, callee);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (CODIR_UNLIKELY(++nest->top >= CODIR_PEEK(codir_self.offer_alarm))) {
        codir_answer_offer(nest->base, nest->top);
        if (nest->top == codir_self.offers + CODIR_MOST_OFFERS)
            nest->top = nest->base;
    }
}

/* Takes back the newest offer, unless there is none or it has been stolen. The fence that belongs between
 * the store and the load is supplied by whoever revokes the bias. */
CODIR_INLINE const codir_callee *codir_reclaim(codir_nest *nest)
{
    if (nest->top == nest->base || CODIR_UNLIKELY(nest->owed != 0))
        return 0;
    codir_offer *offer = --nest->top;
    const codir_callee *callee = CODIR_PEEK(offer->callee);
    CODIR_POKE(offer->callee, 0);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    __UINTPTR_TYPE__ fence = CODIR_PEEK(codir_self.fence);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (CODIR_UNLIKELY((__UINTPTR_TYPE__)offer < fence) && !codir_reclaim_slowly(offer, callee)) {
        nest->top = nest->base;
        return 0;
    }
    if (!callee)
        __builtin_unreachable();
    return callee;
}

/* An invoke is counted by its caller, and one that gets a start task after all is taken off again. */
CODIR_INLINE void codir_count_nested(codir_nest *nest)
{
    if (!__builtin_constant_p(nest->invoked) || nest->invoked)
        codir_self.firing_starts += (unsigned)nest->invoked;
    nest->invoked = 0;
}

/* Whether the join can fire here and now. */
CODIR_INLINE _Bool codir_nest_joins(const codir_nest *nest)
{
    if (CODIR_UNLIKELY(nest->owed != 0 || nest->away != 0))
        return 0;
    codir_self.firings++;
    codir_announce(nest->join);
    return 1;
}

/* Ends an instance, or leaves it to the scheduler. Returns whether its caller is to count its `done`. */
CODIR_INLINE _Bool codir_end_nest(codir_nest *nest, codir_task start, const codir_slot *done, _Bool joined)
{
    codir_count_nested(nest);
    if (!CODIR_UNLIKELY(!nest->gave) && (joined || (nest->away == 0 && nest->owed > 0)))
        return nest->paid;
    if (nest->owed < 0)
        codir_overrun_of(nest->join);
    if (nest->paid)
        codir_signal(*done);
    int missing = joined ? CODIR_SPENT : nest->owed + nest->away;
    codir_suspend(nest->outer, start, nest->join, nest->reset, missing, nest->gave);
    return 0;
}

#endif
