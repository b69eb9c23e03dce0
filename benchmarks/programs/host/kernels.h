/* The sequential work of the host benchmarks. It is compiled once, so every rival runs the same machine code. */
#ifndef KERNELS_H
#define KERNELS_H

#ifdef __cplusplus
extern "C" {
#endif

enum { SORT_LEAF = 512, MERGE_LEAF = 1024, BLOCK = 16, WAVE_TILE = 32, MOST_NEIGHBOURS = 256, GRAPH_WIDTH = 8 };

/* Merge sort. `spare` is as long as `keys`, and holds the result if `to_spare`. */
void sort_keys(int *keys, int *spare, int count, int to_spare);
void merge_keys(const int *a, int a_count, const int *b, int b_count, int *to);
int lower_bound(const int *keys, int count, int key);

/* A graph of tasks, numbered in an order that can run them one by one. `size` is the side of the matrix in
 * blocks, the side of the table in tiles, or the number of steps. `length` is a pattern's work in each task. */
enum shape { CHOLESKY, WAVEFRONT, STENCIL, FFT, TREE };
typedef struct {
    int shape, size, length;
    void *data;
} graph;

int task_count(graph g);
int predecessor_count(graph g, int task);
int successors(graph g, int task, int *found);
void run_task(graph g, int task);

/* For OpenMP's `depend`: what a task writes, and up to three things that it reads, as indexes below task_count. */
int places(graph g, int task, int *read);

#ifdef __cplusplus
}
#endif

#endif
