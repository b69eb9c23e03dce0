/* OpenMP's threads, for programs that can tell them apart. Each is a procedure, and a barrier is a wait. */
#ifndef CODIR_OMP_TEAMS_H
#define CODIR_OMP_TEAMS_H

#include <codir_omp_locks.h>

enum { CODIR_OMP_MOST_THREADS = 1024 };

/* `numbers` has a flag for each thread number, which a firing holds while it runs as that thread. `tickets`
 * counts the units of shared work that have been taken, through all the team's constructs. */
typedef struct {
    int size, level, is_active, arrived, guard;
    int *numbers;
    codir_omp_waiter *waiters;
    unsigned long tickets;
    const struct codir_omp_thread *maker;
    int limit;
} codir_omp_team;

/* A thread of a team, or a task, which takes any free number when it starts. `chosen` is what
 * `omp_set_num_threads` was given on it, which holds only for it and the teams that it makes. */
typedef struct codir_omp_thread {
    codir_omp_team *team;
    int number, is_final, chosen;
    unsigned long tickets;
    codir_omp_waiter waiter;
} codir_omp_thread;

#if defined __linux__
__attribute__((weak)) _Thread_local codir_omp_thread *codir_omp_current;
#elif defined codir_core_of
__attribute__((weak)) codir_omp_thread *codir_omp_currents[CODIR_MAX_CORES];
#define codir_omp_current codir_omp_currents[codir_core_of(__builtin_frame_address(0))]
#else
extern codir_omp_thread *codir_omp_current; /* for reading a program, not for compiling it */
#endif

__attribute__((weak)) int codir_omp_chosen;

#ifdef __linux__
char *codir_omp_getenv(const char *) __asm__("getenv");
#else
#define codir_omp_getenv(name) ((const char *)0)
#endif

/* What a clause, `omp_set_num_threads` or the environment asks for, or else 0.
 * The environment is in no section, so the checking mode must not see it being read. */
CODIR_LIBRARY __attribute__((no_sanitize("thread"))) int codir_omp_asked(long clause)
{
    long count = clause > 0 ? clause : codir_omp_chosen;
    const char *text = count ? 0 : codir_omp_getenv("OMP_NUM_THREADS");
    while (text && *text == ' ')
        text++;
    for (; text && *text >= '0' && *text <= '9' && count < CODIR_OMP_MOST_THREADS; text++)
        count = 10 * count + (*text - '0');
    return count < CODIR_OMP_MOST_THREADS ? (int)count : CODIR_OMP_MOST_THREADS;
}

CODIR_LIBRARY int codir_omp_threads(long clause)
{
    int count = codir_omp_asked(clause <= 0 && codir_omp_current ? codir_omp_current->chosen : clause);
    return count ? count : codir_cores();
}

CODIR_LIBRARY const codir_omp_team *codir_omp_here(void)
{
    static const codir_omp_team outermost = {.size = 1, .limit = CODIR_OMP_MOST_THREADS};
    return codir_omp_current && codir_omp_current->team ? codir_omp_current->team : &outermost;
}

CODIR_LIBRARY int codir_omp_team_size(long clause)
{
    return codir_omp_here()->is_active ? 1 : codir_omp_threads(clause);
}

CODIR_LIBRARY void codir_omp_open_team(codir_omp_team *team, int size, int *numbers)
{
    const codir_omp_team *outer = codir_omp_here();
    *team = (codir_omp_team){.size = size, .level = outer->level + 1, .is_active = outer->is_active || size > 1,
                             .numbers = numbers, .maker = codir_omp_current, .limit = outer->limit};
    for (int number = 0; number < size; number++)
        numbers[number] = 0;
}

CODIR_LIBRARY codir_omp_thread codir_omp_new_thread(codir_omp_team *team, int number, int is_final)
{
    return (codir_omp_thread){team, team ? number : 0, is_final, team && team->maker ? team->maker->chosen : 0, 0, {0, 0}};
}

/* Each firing of code that can ask for its thread begins with this, and ends with codir_omp_leave. */
CODIR_LIBRARY void codir_omp_enter(codir_omp_thread *thread)
{
    codir_omp_team *team = thread->team;
    if (team && thread->number >= 0)
        codir_omp_spin(team->numbers + thread->number);
    for (unsigned tries = 0; thread->number < 0; codir_omp_pause(&tries))
        for (int number = team->size; number-- && thread->number < 0;)
            if (codir_omp_try(team->numbers + number))
                thread->number = number;
    codir_omp_current = thread;
}

CODIR_LIBRARY void codir_omp_leave(codir_omp_thread *thread)
{
    codir_omp_current = 0;
    if (thread->team)
        codir_omp_release(thread->team->numbers + thread->number);
}

/* A `parallel` or a task in code that cannot wait. */
typedef struct {
    codir_omp_team team;
    codir_omp_thread thread, *outer;
    int number;
} codir_omp_inline;

CODIR_LIBRARY void codir_omp_begin_alone(codir_omp_inline *state)
{
    codir_omp_open_team(&state->team, 1, &state->number);
    state->thread = codir_omp_new_thread(&state->team, 0, 0);
    state->outer = codir_omp_current;
    codir_omp_current = &state->thread;
}

CODIR_LIBRARY void codir_omp_begin_final(codir_omp_inline *state, int is_final)
{
    state->outer = codir_omp_current;
    state->thread = state->outer ? *state->outer : codir_omp_new_thread(0, 0, 0);
    state->thread.is_final |= is_final;
    codir_omp_current = &state->thread;
}

CODIR_LIBRARY void codir_omp_begin_target(codir_omp_inline *state)
{
    state->outer = codir_omp_current;
    codir_omp_current = 0;
}

CODIR_LIBRARY void codir_omp_end_inline(codir_omp_inline *state) { codir_omp_current = state->outer; }

/* The thread that this one is, or descends from, in the team at a level. Null if there is no such team. */
CODIR_LIBRARY const codir_omp_thread *codir_omp_ancestor(int level)
{
    const codir_omp_thread *thread = codir_omp_current;
    while (thread && thread->team && thread->team->level != level)
        thread = thread->team->maker;
    return thread && thread->team ? thread : 0;
}

CODIR_LIBRARY int codir_omp_is_alone(void) { return codir_omp_here()->size == 1; }
CODIR_LIBRARY int codir_omp_number(void) { return codir_omp_current ? codir_omp_current->number : 0; }

/* Signals `slot` when the whole team has arrived. */
CODIR_LIBRARY void codir_omp_arrive(codir_omp_thread *thread, codir_slot slot)
{
    codir_omp_team *team = thread->team;
    codir_omp_waiter *waiter = 0;
    codir_omp_spin(&team->guard);
    thread->waiter = (codir_omp_waiter){team->waiters, slot};
    team->waiters = &thread->waiter;
    if (++team->arrived == team->size) {
        waiter = team->waiters;
        team->waiters = 0;
        team->arrived = 0;
    }
    codir_omp_release(&team->guard);
    for (codir_omp_waiter *next; waiter; waiter = next) {
        next = waiter->next;
        SIGNAL(waiter->slot);
    }
}

enum { CODIR_OMP_STATIC, CODIR_OMP_DYNAMIC, CODIR_OMP_GUIDED };

/* Gives the thread its next share, `range[0]` up to `range[1]`, of `count` units. It is called until it
 * gives 0, with a `range` that begins as zeros. A static schedule is GCC's. */
CODIR_LIBRARY int codir_omp_share(codir_omp_thread *thread, int schedule, long chunk, long count, long *range)
{
    codir_omp_team *team = thread->team;
    long size = team->size, number = thread->number, length = chunk > 0 ? chunk : 1;
    if (schedule == CODIR_OMP_STATIC && chunk <= 0) {
        long each = count / size, extra = count % size;
        length = range[1] ? 0 : each + (number < extra);
        range[0] = number * each + (number < extra ? number : extra);
    } else if (schedule == CODIR_OMP_STATIC) {
        long long next = range[1] ? range[0] + (long long)size * chunk : (long long)number * chunk;
        range[0] = next < count ? (long)next : count;
    } else {
        unsigned long taken = __atomic_load_n(&team->tickets, __ATOMIC_RELAXED);
        do {
            range[0] = taken - thread->tickets < (unsigned long)count ? (long)(taken - thread->tickets) : count;
            long left = count - range[0], fair = schedule == CODIR_OMP_GUIDED ? left / size : 0;
            length = fair > chunk ? fair : chunk > 0 ? chunk : 1;
            length = length < left ? length : left;
        } while (length
                 && !__atomic_compare_exchange_n(
                     &team->tickets, &taken, taken + (unsigned long)length, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
        thread->tickets += length ? 0 : (unsigned long)count;
    }
    range[1] = length < count - range[0] ? range[0] + length : count;
    return range[1] > range[0];
}

#endif
