/* The host benchmarks as serial C, with OpenMP tasks (-fopenmp), or with oneTBB (as C++).
 *
 *     peers THREADS NAME SIZE LENGTH FILE
 *
 * FILE holds the data, and is rewritten. It prints the result and the seconds. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "kernels.h"

/* FORK evaluates a call, perhaps on another thread, into a place. As in the codelet programs, every child is a
 * task, except that oneTBB runs the last one itself, which is how it is meant to be used. */
#if defined __cplusplus
#include <atomic>
#include <vector>

#include <tbb/global_control.h>
#include <tbb/task_group.h>
#define BEGIN tbb::task_group group
#define FORK(place, call) group.run([=, to = &(place)] { *to = call; })
#define FORK_LAST(place, call) place = call
#define JOIN group.wait()
#else
#define BEGIN
#define FORK_LAST FORK
#if defined _OPENMP
#define FORK(place, call)                 \
    do {                                  \
        int *to = &(place);               \
        _Pragma("omp task") *to = call;   \
    } while (0)
#define JOIN _Pragma("omp taskwait")
#else
#define FORK(place, call) place = call
#define JOIN
#endif
#endif

/* The barrier keeps every call: the optimiser would otherwise compute something else. */
__attribute__((noinline)) static int fib(int n)
{
    int x, y;
    if (n < 2)
        return n;
    BEGIN;
    FORK(x, fib(n - 1));
    FORK_LAST(y, fib(n - 2));
    JOIN;
    int sum = x + y;
    __asm__ volatile("" : "+r"(sum));
    return sum;
}

static int queens(int n, int row, uint32_t columns, uint32_t rising, uint32_t falling)
{
    int counts[16], children = 0, total = row == n;
    uint32_t open = ~(columns | rising | falling) & ((1u << n) - 1);
    if (!open)
        return total;
    BEGIN;
    for (; open; open &= open - 1, children++) {
        uint32_t queen = open & -open;
        uint32_t c = columns | queen, r = (rising | queen) << 1, f = (falling | queen) >> 1;
        if (open != queen)
            FORK(counts[children], queens(n, row + 1, c, r, f));
        else
            FORK_LAST(counts[children], queens(n, row + 1, c, r, f));
    }
    JOIN;
    for (int i = 0; i < children; i++)
        total += counts[i];
    return total;
}

static uint32_t child_of(uint32_t state, uint32_t number)
{
    state = (state + number + 1) * 0x9E3779B1u;
    state = (state ^ state >> 15) * 0x85EBCA77u;
    return state ^ state >> 13;
}

static int subtree(uint32_t state)
{
    int below[4];
    if (state % 1024 >= 254)
        return 1;
    BEGIN;
    for (int i = 0; i < 3; i++)
        FORK(below[i], subtree(child_of(state, i)));
    FORK_LAST(below[3], subtree(child_of(state, 3)));
    JOIN;
    return 1 + below[0] + below[1] + below[2] + below[3];
}

static int forest(int first, int count)
{
    int left, right;
    if (count == 1)
        return subtree(child_of(0, first));
    BEGIN;
    FORK(left, forest(first, count / 2));
    FORK_LAST(right, forest(first + count / 2, count - count / 2));
    JOIN;
    return left + right;
}

static int merge(const int *a, int a_count, const int *b, int b_count, int *into)
{
    int unused[2];
    if (a_count < b_count)
        return merge(b, b_count, a, a_count, into);
    if (a_count + b_count <= MERGE_LEAF) {
        merge_keys(a, a_count, b, b_count, into);
        return 0;
    }
    int i = a_count / 2, j = lower_bound(b, b_count, a[i]);
    BEGIN;
    FORK(unused[0], merge(a + i, a_count - i, b + j, b_count - j, into + i + j));
    FORK_LAST(unused[1], merge(a, i, b, j, into));
    JOIN;
    return unused[0] + unused[1];
}

static int sort(int *keys, int *spare, int count, int to_spare)
{
    int unused[2], half = count / 2, *from = to_spare ? keys : spare;
    if (count <= SORT_LEAF) {
        sort_keys(keys, spare, count, to_spare);
        return 0;
    }
    BEGIN;
    FORK(unused[0], sort(keys + half, spare + half, count - half, !to_spare));
    FORK_LAST(unused[1], sort(keys, spare, half, !to_spare));
    JOIN;
    return unused[0] + unused[1] + merge(from, half, from + half, count - half, to_spare ? spare : keys);
}

#if defined __cplusplus
/* Each task counts down its successors, and goes on with the last that it enables. */
static void run_from(graph g, int task, std::vector<std::atomic<int>> &counts, tbb::task_group &group)
{
    while (task >= 0) {
        int next[MOST_NEIGHBOURS];
        run_task(g, task);
        int count = successors(g, task, next);
        task = -1;
        for (int i = 0; i < count; i++) {
            if (--counts[next[i]] > 0)
                continue;
            if (task >= 0)
                group.run([=, &counts, &group] { run_from(g, task, counts, group); });
            task = next[i];
        }
    }
}

static int run_graph(graph g)
{
    tbb::task_group group;
    std::vector<std::atomic<int>> counts(task_count(g));
    std::vector<int> first;
    for (int task = 0; task < (int)counts.size(); task++) {
        int count = predecessor_count(g, task);
        counts[task].store(count, std::memory_order_relaxed);
        if (count == 0)
            first.push_back(task);
    }
    for (int task : first)
        group.run([=, &counts, &group] { run_from(g, task, counts, group); });
    group.wait();
    return 0;
}
#elif defined _OPENMP
static int run_graph(graph g)
{
    int tasks = task_count(g), read[3];
    char *at = malloc((size_t)tasks);
    for (int task = 0; task < tasks; task++) {
        int written = places(g, task, read), inputs = 0;
        for (int i = 0; i < 3; i++)
            if (read[i] >= 0)
                read[inputs++] = read[i];
#pragma omp task depend(iterator(i = 0:inputs), in: at[read[i]]) depend(inout: at[written])
        run_task(g, task);
    }
#pragma omp taskwait
    free(at);
    return 0;
}
#else
static int run_graph(graph g)
{
    for (int task = 0, tasks = task_count(g); task < tasks; task++)
        run_task(g, task);
    return 0;
}
#endif

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int compute(const char *name, int size, int length, char *data)
{
    static const char *const shapes[] = {"cholesky", "wavefront", "stencil", "fft", "tree"};
    for (int shape = 0; shape <= TREE; shape++)
        if (!strcmp(name, shapes[shape])) {
            graph g = {shape, size, length, data};
            return run_graph(g);
        }
    if (!strcmp(name, "sort"))
        return sort((int *)data, (int *)data + size, size, 0);
    if (!strcmp(name, "queens"))
        return queens(size, 0, 0, 0, 0);
    return strcmp(name, "fib") ? forest(0, size) : fib(size);
}

int main(int count, char **arguments)
{
    FILE *file = count == 6 ? fopen(arguments[5], "r+b") : NULL;
    if (!file || fseek(file, 0, SEEK_END))
        return 2;
    size_t bytes = (size_t)ftell(file);
    char *data = (char *)aligned_alloc(64, bytes + 64);
    rewind(file);
    if (fread(data, 1, bytes, file) != bytes)
        return 2;

    /* The threads are running before the clock starts. */
    __attribute__((unused)) int threads = atoi(arguments[1]);
    int result = 0;
    double seconds = 0;
#if defined __cplusplus
    tbb::global_control limit(tbb::global_control::max_allowed_parallelism, (size_t)threads);
    fib(20);
#elif defined _OPENMP
#pragma omp parallel num_threads(threads)
#pragma omp single
#endif
    {
        double start = now();
        result = compute(arguments[2], atoi(arguments[3]), atoi(arguments[4]), data);
        seconds = now() - start;
    }
    rewind(file);
    printf("%d %.9f\n", result, seconds);
    return fwrite(data, 1, bytes, file) != bytes || fclose(file);
}
