/* Any graph of kernels.h, with a codelet for each task. */
#include <codir.h>

#include "kernels.h"

#pragma codir tp
void run_graph(int shape, int size, int length, char *data, codir_slot done)
{
    graph g = {shape, size, length, data};
    int tasks = task_count(g);
    /* The tasks that no other follows. */
    int ends = shape < STENCIL ? 1 : GRAPH_WIDTH + (shape == TREE) * (size - 1) * GRAPH_WIDTH / 2;

    #pragma codir cod id(task) each(t, tasks) dep(predecessor_count(g, t), 0)
    {
        int next[MOST_NEIGHBOURS];
        run_task(g, t);
        int count = successors(g, t, next);
        for (int i = 0; i + 1 < count; i++)
            SIGNAL(task[next[i]]);
        if (count)
            SIGNAL(task[next[count - 1]]);
        else
            SIGNAL(finish);
    }

    #pragma codir cod id(finish) dep(ends, 0)
    {
        SIGNAL(done);
    }
}
