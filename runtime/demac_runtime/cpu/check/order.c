/* Which moments the language orders before the present one.
 *
 * The run is a graph whose edges lead from a moment of one task to a later task. A query searches back from the
 * running task, newest first, and goes on from where the task's last query stopped. Tasks remember a few old
 * ancestors, so that data from long ago does not cost each of its readers a search of all that lies between. */
#include "checking.h"

#include <stdlib.h>

enum { REMEMBERED = 4 };

struct task {
    int function;
    number first_edge;
    number seen_by, reached; /* the last task whose search came here, and the latest clock that it reached */
    struct moment ancestors[REMEMBERED];
};

struct edge {
    struct moment from;
    number clock; /* from when on the task has it */
};

struct moment codir_now = {0, 1};
static LIST(struct task) tasks;
static LIST(struct edge) edges;
static LIST(number) frontier; /* a heap of the ancestors whose own are not yet marked */

void codir_grow(void **items, number *room, number count, size_t item_bytes)
{
    if (count + 1 < *room)
        return;
    number more = *room ? *room : 1024;
    codir_charge(FAULT_HEAP_EXHAUSTED, more * item_bytes);
    *room += more;
    if (!*room || !(*items = realloc(*items, *room * item_bytes)))
        codir_refused(FAULT_HEAP_EXHAUSTED, more * item_bytes);
}

void codir_begin_task(int function)
{
    codir_now.task = APPEND(tasks, .function = function, .first_edge = edges.count + 1);
    codir_tick();
    frontier.count = 0;
}

int codir_function_of(number task) { return tasks.items[task].function; }

struct moment codir_tick(void)
{
    if (codir_now.clock == UINT32_MAX)
        codir_refused(FAULT_HEAP_EXHAUSTED, 0);
    return (struct moment){codir_now.task, codir_now.clock++};
}

static void push(number task)
{
    number place = APPEND(frontier, task), *heap = frontier.items;
    for (; place > 1 && heap[place / 2] < task; place /= 2)
        heap[place] = heap[place / 2];
    heap[place] = task;
}

static number pop(void)
{
    number *heap = frontier.items, newest = heap[1], last = heap[frontier.count--], place = 1;
    for (number child; (child = 2 * place) <= frontier.count; place = child) {
        child += child < frontier.count && heap[child + 1] > heap[child];
        if (heap[child] <= last)
            break;
        heap[place] = heap[child];
    }
    heap[place] = last;
    return newest;
}

static bool is_marked(struct moment moment)
{
    const struct task *task = &tasks.items[moment.task];
    return task->seen_by == codir_now.task && task->reached >= moment.clock;
}

static void mark(struct moment moment)
{
    if (!moment.task || moment.task == codir_now.task || is_marked(moment))
        return;
    tasks.items[moment.task].seen_by = codir_now.task;
    tasks.items[moment.task].reached = moment.clock;
    push(moment.task);
}

void codir_follow(struct moment earlier)
{
    if (!earlier.task || earlier.task == codir_now.task || is_marked(earlier))
        return;
    APPEND(edges, earlier, codir_now.clock);
    mark(earlier);
}

static void mark_ancestors_of(number ancestor)
{
    const struct task *task = &tasks.items[ancestor];
    number reached = task->reached;
    for (number edge = task->first_edge; edge < task[1].first_edge && edges.items[edge].clock <= reached; edge++)
        mark(edges.items[edge].from);
    for (int index = 0; index < REMEMBERED; index++)
        mark(task->ancestors[index]);
}

/* Only what precedes all of the task may be remembered. An atomic can add an edge after it has ticked. */
static void remember(struct moment ancestor)
{
    struct task *task = &tasks.items[codir_now.task];
    struct moment *newest = task->ancestors;
    if (edges.items[edges.count].clock != edges.items[task->first_edge].clock)
        return;
    for (struct moment *place = task->ancestors; place < task->ancestors + REMEMBERED; place++) {
        if (place->task == ancestor.task || !place->task) {
            *place = place->clock > ancestor.clock ? *place : ancestor;
            return;
        }
        newest = place->task > newest->task ? place : newest;
    }
    if (ancestor.task < newest->task)
        *newest = ancestor;
}

bool codir_precedes(struct moment earlier)
{
    if (earlier.task == codir_now.task)
        return true;
    while (!is_marked(earlier)) {
        if (!frontier.count || frontier.items[1] <= earlier.task)
            return false;
        mark_ancestors_of(pop());
    }
    remember(earlier);
    return true;
}
