#include "kernels.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

void merge_keys(const int *a, int a_count, const int *b, int b_count, int *to)
{
    const int *a_end = a + a_count, *b_end = b + b_count;
    while (a < a_end && b < b_end) {
        int takes_b = *b < *a;
        *to++ = takes_b ? *b : *a;
        b += takes_b;
        a += !takes_b;
    }
    memcpy(to, a < a_end ? a : b, (size_t)(a_end - a + (b_end - b)) * sizeof *to);
}

void sort_keys(int *keys, int *spare, int count, int to_spare)
{
    if (count == 1) {
        *spare = *keys;
        return;
    }
    int half = count / 2, *from = to_spare ? keys : spare;
    sort_keys(keys, spare, half, !to_spare);
    sort_keys(keys + half, spare + half, count - half, !to_spare);
    merge_keys(from, half, from + half, count - half, to_spare ? spare : keys);
}

int lower_bound(const int *keys, int count, int key)
{
    int low = 0;
    while (low < count) {
        int middle = low + (count - low) / 2;
        if (keys[middle] < key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* Cholesky: step k changes each block (i, j) with k <= j <= i. Blocks are contiguous and row-major. */

typedef double block[BLOCK][BLOCK];
typedef struct {
    int k, i, j;
} update;

static int triangle(int side) { return side * (side + 1) / 2; }
static int pyramid(int side) { return side * (side + 1) * (side + 2) / 6; }

/* Within a step, column by column. */
static int number_of(int size, int k, int i, int j)
{
    return pyramid(size) - pyramid(size - k) + triangle(size - k) - triangle(size - j) + i - j;
}

static update update_of(int size, int task)
{
    int left = pyramid(size) - task, steps = (int)cbrtf(6.0f * (float)left);
    steps += pyramid(steps) < left;
    left -= pyramid(steps - 1);
    int columns = (int)sqrtf(2.0f * (float)left);
    columns += triangle(columns) < left;
    return (update){size - steps, size - columns + triangle(columns) - left, size - columns};
}

static void solve(block a, block diagonal)
{
    for (int j = 0; j < BLOCK; j++)
        for (int i = a == diagonal ? j : 0; i < BLOCK; i++) {
            double rest = a[i][j];
            for (int k = 0; k < j; k++)
                rest -= a[i][k] * diagonal[j][k];
            a[i][j] = a == diagonal && i == j ? sqrt(rest) : rest / diagonal[j][j];
        }
}

static void subtract_product(block a, block left, block right)
{
    block turned;
    for (int j = 0; j < BLOCK; j++)
        for (int k = 0; k < BLOCK; k++)
            turned[k][j] = right[j][k];
    for (int i = 0; i < BLOCK; i++)
        for (int k = 0; k < BLOCK; k++) {
            double factor = left[i][k];
            for (int j = 0; j < BLOCK; j++)
                a[i][j] -= factor * turned[k][j];
        }
}

/* Wavefront: edit distance. The data is two strings, the table's last row and last column, and for each row of
 * tiles the corner of its next tile. */
static void fill_tile(int size, int row, int column, int *data)
{
    int n = size * WAVE_TILE, *a = data + row * WAVE_TILE, *b = data + n + column * WAVE_TILE;
    int *above = b + n, *beside = a + 3 * n, *corners = data + 4 * n + row * WAVE_TILE, corner = *corners;
    *corners = above[WAVE_TILE - 1];
    for (int i = 0; i < WAVE_TILE; i++) {
        int diagonal = corner, left = corner = beside[i];
        for (int j = 0; j < WAVE_TILE; j++) {
            int gap = (left < above[j] ? left : above[j]) + 1, change = diagonal + (a[i] != b[j]);
            diagonal = above[j];
            left = above[j] = gap < change ? gap : change;
        }
        beside[i] = left;
    }
}

/* Task Bench's patterns. Each step has GRAPH_WIDTH points, and this is whether one needs another of the last. */
static int needs(int shape, int step, int point, int earlier)
{
    int distance = point > earlier ? point - earlier : earlier - point;
    if (shape == TREE)
        return earlier == point / 2;
    return distance == 0 || distance == (shape == FFT ? 1 << step % 3 : 1);
}

static int pattern_inputs(graph g, int task, int *found)
{
    int step = task / GRAPH_WIDTH, count = 0;
    for (int earlier = 0; step > 0 && earlier < GRAPH_WIDTH; earlier++)
        if (needs(g.shape, step, task % GRAPH_WIDTH, earlier))
            found[count++] = (step - 1) * GRAPH_WIDTH + earlier;
    return count;
}

int task_count(graph g)
{
    return g.shape == CHOLESKY ? pyramid(g.size) : g.size * (g.shape == WAVEFRONT ? g.size : GRAPH_WIDTH);
}

int predecessor_count(graph g, int task)
{
    int inputs[3];
    if (g.shape == WAVEFRONT)
        return (task >= g.size) + (task % g.size > 0);
    if (g.shape != CHOLESKY)
        return pattern_inputs(g, task, inputs);
    update u = update_of(g.size, task);
    return (u.k > 0) + (u.i > u.k) + (u.j > u.k && u.i > u.j);
}

int successors(graph g, int task, int *found)
{
    int count = 0;
    if (g.shape == WAVEFRONT) {
        if (task + g.size < g.size * g.size)
            found[count++] = task + g.size;
        if (task % g.size + 1 < g.size)
            found[count++] = task + 1;
    } else if (g.shape == CHOLESKY) {
        update u = update_of(g.size, task);
        if (u.j > u.k)
            found[count++] = number_of(g.size, u.k + 1, u.i, u.j);
        for (int other = g.size - 1; u.j == u.k && other > u.k; other--)
            found[count++] = other > u.i ? number_of(g.size, u.k, other, u.i) : number_of(g.size, u.k, u.i, other);
    } else {
        int next = task / GRAPH_WIDTH + 1;
        for (int point = 0; next < g.size && point < GRAPH_WIDTH; point++)
            if (needs(g.shape, next, point, task % GRAPH_WIDTH))
                found[count++] = next * GRAPH_WIDTH + point;
    }
    return count;
}

int places(graph g, int task, int *read)
{
    if (g.shape == CHOLESKY) {
        update u = update_of(g.size, task);
        read[0] = u.j > u.k ? triangle(u.i) + u.k : -1;
        read[1] = u.i > u.j ? triangle(u.j) + u.k : -1;
        read[2] = -1;
        return triangle(u.i) + u.j;
    }
    read[0] = read[1] = read[2] = -1;
    if (g.shape != WAVEFRONT) {
        pattern_inputs(g, task, read);
    } else {
        read[0] = task >= g.size ? task - g.size : -1;
        read[1] = task % g.size ? task - 1 : -1;
    }
    return task;
}

void run_task(graph g, int task)
{
    if (g.shape == WAVEFRONT) {
        fill_tile(g.size, task / g.size, task % g.size, g.data);
    } else if (g.shape == CHOLESKY) {
        update u = update_of(g.size, task);
        block *a = g.data;
        if (u.j == u.k)
            solve(a[u.i * g.size + u.k], a[u.k * g.size + u.k]);
        else
            subtract_product(a[u.i * g.size + u.j], a[u.i * g.size + u.k], a[u.j * g.size + u.k]);
    } else {
        uint32_t *values = g.data, value = (uint32_t)task;
        int inputs[3];
        for (int index = pattern_inputs(g, task, inputs); index-- > 0;)
            value += values[inputs[index]];
        for (int turn = 0; turn < g.length; turn++)
            value = value * 1664525 + 1013904223;
        values[task] = value;
    }
}
