// run: bfs {"n": 6, "rows": [0, 2, 3, 5, 6, 6, 7], "edges": [1, 2, 3, 3, 0, 4, 0]} -> {"depth": [0, 1, 1, 2, 3, -1]} tps=6
/* Level by level: vertices claim their neighbours with atomics, and EXPECT sizes each level's join. */
#include <codir.h>
#include <stdatomic.h>

#define MOST 32

struct search {
    const int *rows, *edges;
    atomic_int depth[MOST], size;
    int next[MOST];
};

#pragma codir tp
void visit(struct search *s, int vertex, int level, codir_slot done)
{
    for (int e = s->rows[vertex]; e < s->rows[vertex + 1]; e++) {
        int unseen = -1;
        if (atomic_compare_exchange_strong(&s->depth[s->edges[e]], &unseen, level))
            s->next[atomic_fetch_add_explicit(&s->size, 1, memory_order_relaxed)] = s->edges[e];
    }
    SIGNAL(done);
}

#pragma codir tp in(rows[0:n + 1], edges[0:rows[n]]) out(depth[0:n])
void bfs(int n, const int *rows, const int *edges, int *depth, codir_slot done)
{
    struct search s = {.rows = rows, .edges = edges, .size = 1};
    int level = 0;

    #pragma codir cod id(prepare) dep(0, 0)
    {
        for (int v = 1; v < n; v++)
            atomic_init(&s.depth[v], -1);
        SIGNAL(expand);
    }

    #pragma codir cod id(expand) dep(1, 1)
    {
        int size = atomic_exchange(&s.size, 0), frontier[MOST];
        if (!size) {
            for (int v = 0; v < n; v++)
                depth[v] = s.depth[v];
            SIGNAL(done);
            return;
        }
        for (int i = 0; i < size; i++)
            frontier[i] = s.next[i];
        level++;
        EXPECT(joined, size);
        for (int i = 0; i < size; i++)
            visit(&s, frontier[i], level, joined);
        SIGNAL(joined);
    }

    #pragma codir cod id(joined) dep(1, 1)
    {
        SIGNAL(expand);
    }
}
