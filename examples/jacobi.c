/* Laplace's equation on an n by n grid whose top edge is held at 1 and the others at 0, by Jacobi's method.
 *
 * Each strip of rows stays on its node for the whole run, and after every sweep sends only its first and last
 * row to its neighbours. */
#include <assert.h>
#include <codir.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_STRIPS = 256, ABOVE = 0, BELOW = 1 };

/* How to reach one halo of a strip. Sweeps alternate between two copies, and each has its own slot. */
typedef struct {
    codir_ref row[2];
    codir_slot arrived[2];
} Halo;

/* What a strip tells the solver: its halos, and where it wants its neighbours'. */
typedef struct {
    Halo halos[2];
    codir_ref neighbours;
    codir_slot introduced;
} Card;

static void sweep(int n, int rows, const double *from, double *to)
{
    for (int i = n; i < (rows + 1) * n; i += n)
        for (int j = 0; j < n; j++) {
            double left = j > 0 ? from[i + j - 1] : 0, right = j < n - 1 ? from[i + j + 1] : 0;
            to[i + j] = (from[i + j - n] + from[i + j + n] + left + right) / 4;
        }
}

#pragma codir tp node(home) out(cells[0:rows * n])
void strip(int home, int has_above, int has_below, int n, int rows, int steps, double *cells, codir_ref desk,
    codir_slot registered, codir_slot done)
{
    const int needed = 1 + has_above + has_below;
    double *copies[2];
    Halo neighbours[2];
    int step = 0;

    #pragma codir cod id(begin) dep(0, 0)
    {
        Card card = {.neighbours = REF(neighbours), .introduced = relax[0]};
        for (int k = 0; k < 2; k++) {
            copies[k] = calloc((size_t)(rows + 2) * n, sizeof(double));
            assert(copies[k]);
            for (int j = 0; j < n && !has_above; j++)
                copies[k][j] = 1;
            card.halos[ABOVE].row[k] = REF(copies[k]);
            card.halos[BELOW].row[k] = REF(copies[k] + (rows + 1) * n);
            card.halos[ABOVE].arrived[k] = card.halos[BELOW].arrived[k] = relax[k];
        }
        SEND(&card, desk, 1, registered);
    }

    #pragma codir cod id(relax) each(now, 2) dep(now == 0 ? 1 : needed, needed)
    {
        const int next = 1 - now;
        if (step++ == steps) {
            memcpy(cells, copies[now] + n, (size_t)rows * n * sizeof *cells);
            free(copies[0]);
            free(copies[1]);
            SIGNAL(done);
            return;
        }
        sweep(n, rows, copies[now], copies[next]);
        if (has_above)
            SEND(copies[next] + n, neighbours[ABOVE].row[next], n, neighbours[ABOVE].arrived[next]);
        if (has_below)
            SEND(copies[next] + rows * n, neighbours[BELOW].row[next], n, neighbours[BELOW].arrived[next]);
        SIGNAL(relax[next]);
    }
}

#pragma codir tp out(grid[0:n * n])
void jacobi(int n, int steps, double *grid, codir_slot done)
{
    const int most = n < MOST_STRIPS ? n : MOST_STRIPS, strips = codir_nodes() < most ? codir_nodes() : most;
    Card cards[MOST_STRIPS];

    #pragma codir cod id(divide) dep(0, 0)
    {
        assert(n > 0 && steps >= 0);
        for (int s = 0; s < strips; s++) {
            int first = n * s / strips, end = n * (s + 1) / strips;
            strip(s, s > 0, s < strips - 1, n, end - first, steps, grid + first * n, REF(cards + s), introduce, finish);
        }
    }

    #pragma codir cod id(introduce) dep(strips, 0)
    {
        for (int s = 0; s < strips; s++) {
            Halo pair[] = {cards[s > 0 ? s - 1 : s].halos[BELOW], cards[s < strips - 1 ? s + 1 : s].halos[ABOVE]};
            SEND(pair, cards[s].neighbours, 2, cards[s].introduced);
        }
    }

    #pragma codir cod id(finish) dep(strips, 0)
    {
        SIGNAL(done);
    }
}
