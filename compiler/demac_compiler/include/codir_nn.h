/* The layers of a neural network, as the ONNX front end describes them, and the kernels that run a tile of one. */
#ifndef CODIR_NN_H
#define CODIR_NN_H

#include <codir_arena.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

/* Kernels are compiled once for the architecture's baseline, and on x86-64 again for AVX2 with FMA. The checking
 * mode cannot see an access of 32 bytes. */
#if defined(__x86_64__) && !CODIR_CHECKS
#define CODIR_NN_VARIANTS 2
#define CODIR_NN_EACH(name) {codir_nn_##name##_plain, codir_nn_##name##_wide}
#else
#define CODIR_NN_VARIANTS 1
#define CODIR_NN_EACH(name) {codir_nn_##name##_plain}
#endif

/* Of a network's two tilings, the one for this machine. */
#ifdef __riscv
#define CODIR_NN_TILING(coarse, fine) (fine)
#else
#define CODIR_NN_TILING(coarse, fine) (coarse)
#endif

enum { CODIR_NN_RANK = 8, CODIR_NN_PANEL = 16 };
enum { CODIR_NN_OUT, CODIR_NN_X, CODIR_NN_Y, CODIR_NN_Z, CODIR_NN_OPERANDS };

typedef struct codir_nn_layer codir_nn_layer;

/* The items of a layer from `first` to `last`, and of each the columns from `left` to `right`. The tile waits for
 * `waits` others, and then signals the `followers` that are listed from `following` on. */
typedef struct {
    int layer, first, last, left, right, waits, following, followers;
} codir_nn_tile;

typedef void codir_nn_kernel(const codir_nn_layer *, const codir_nn_tile *, float *const *operands);

/* A function of one or two numbers, over `count` neighbours. `out` may be `x`. */
typedef void codir_nn_function(float *out, const float *x, const float *y, int count, float alpha, float beta);

typedef struct {
    codir_nn_function *function[CODIR_NN_VARIANTS];
    float alpha, beta;
} codir_nn_step;

/* Where each item's data is, in floats from one of the instance's base addresses. Base 0 is a null pointer. */
typedef struct {
    int base, offset, strides[CODIR_NN_RANK];
} codir_nn_operand;

/* A layer is a nest of loops over *items*, and each item gives `columns` neighbouring results. */
struct codir_nn_layer {
    codir_nn_kernel *kernel[CODIR_NN_VARIANTS];
    int rank, shape[CODIR_NN_RANK], columns;
    int sample_items; /* 0 if the layer does not depend on the batch */
    codir_nn_operand operands[CODIR_NN_OPERANDS];

    /* What happens to a result, in this order, with Z added after the bias. The arrays fill whole panels. */
    const float *bias, *slopes;
    float low, high;
    codir_nn_step activation;

    union {
        codir_nn_step map;
        struct {
            const int *offsets; /* in bytes, of the `depth` elements of X that an item multiplies */
            int depth, groups, group_step;
            int sharing; /* how many items in a row have the same Y */
        } product;
        struct {
            const int *lines, *places, *lists, *taps;
            int line_count;
        } window;
        struct {
            int length, step;
            float scale;
        } reduction;
    };
};

#define CODIR_NN_INLINE static inline __attribute__((always_inline, unused))

CODIR_NN_INLINE int codir_nn_least(int a, int b) { return a < b ? a : b; }

/* A place in a layer's loops, and each operand's offset there. */
typedef struct {
    int index[CODIR_NN_RANK], at[CODIR_NN_OPERANDS];
} codir_nn_walk;

static inline void codir_nn_seek(codir_nn_walk *walk, const codir_nn_layer *layer, int item)
{
    for (int k = 0; k < CODIR_NN_OPERANDS; k++)
        walk->at[k] = 0;
    for (int axis = layer->rank - 1; axis >= 0; axis--) {
        int size = layer->shape[axis], rest = item < size ? 0 : item / size;
        walk->index[axis] = item - rest * size;
        for (int k = 0; k < CODIR_NN_OPERANDS; k++)
            walk->at[k] += walk->index[axis] * layer->operands[k].strides[axis];
        item = rest;
    }
}

/* How many items, up to `most`, are left in the innermost loop. */
CODIR_NN_INLINE int codir_nn_run(const codir_nn_walk *walk, const codir_nn_layer *layer, int most)
{
    return codir_nn_least(most, layer->shape[layer->rank - 1] - walk->index[layer->rank - 1]);
}

CODIR_NN_INLINE int codir_nn_stride(const codir_nn_layer *layer, int operand)
{
    return layer->operands[operand].strides[layer->rank - 1];
}

/* Moves one loop on, no further than its end. */
CODIR_NN_INLINE void codir_nn_turn(codir_nn_walk *walk, const codir_nn_layer *layer, int axis, int count)
{
    for (; axis >= 0; axis--, count = 1) {
        int wraps = walk->index[axis] + count == layer->shape[axis], move = wraps ? -walk->index[axis] : count;
        walk->index[axis] += move;
        for (int k = 0; k < CODIR_NN_OPERANDS; k++)
            walk->at[k] += move * layer->operands[k].strides[axis];
        if (!wraps)
            break;
    }
}

CODIR_NN_INLINE void codir_nn_advance(codir_nn_walk *walk, const codir_nn_layer *layer, int count)
{
    codir_nn_turn(walk, layer, layer->rank - 1, count);
}

#define CODIR_NN_VARIANT 0
#include <codir_nn_variant.h>

#if CODIR_NN_VARIANTS > 1
#define CODIR_NN_VARIANT 1
#include <codir_nn_variant.h>
#include <cpuid.h>

static inline int codir_nn_has_avx2(void)
{
    unsigned a, b, c, d, needed = bit_FMA | bit_OSXSAVE | bit_AVX;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & needed) != needed)
        return 0;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    int saves_registers = (a & 6) == 6;
    return saves_registers && __get_cpuid_count(7, 0, &a, &b, &c, &d) && b & bit_AVX2;
}

/* The answer is kept, since a hypervisor takes microseconds over `cpuid`. */
CODIR_NN_INLINE int codir_nn_variant(void)
{
    static int known = -1;
    int variant = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (variant < 0)
        __atomic_store_n(&known, variant = codir_nn_has_avx2(), __ATOMIC_RELAXED);
    return variant;
}
#else
CODIR_NN_INLINE int codir_nn_variant(void) { return 0; }
#endif

/* Runs as much of a tile as lies within the instance's `samples`. */
static __attribute__((noinline, unused)) void codir_nn_fire(
    const codir_nn_layer *layers, const codir_nn_tile *whole, float *const *bases, int samples)
{
    codir_nn_tile tile = *whole;
    const codir_nn_layer *layer = layers + tile.layer;
    if (layer->sample_items)
        tile.last = codir_nn_least(tile.last, samples * layer->sample_items);
    if (tile.first >= tile.last)
        return;
    float *operands[CODIR_NN_OPERANDS];
    for (int k = 0; k < CODIR_NN_OPERANDS; k++)
        operands[k] = layer->operands[k].base ? bases[layer->operands[k].base] + layer->operands[k].offset : 0;
    layer->kernel[codir_nn_variant()](layer, &tile, operands);
}

/* An input that decides a shape was built into the program, which is wrong for any other value. */
static inline void codir_nn_expect(const void *input, const void *value_when_compiled, size_t bytes)
{
    codir_require(!memcmp(input, value_when_compiled, bytes), "an input that decides a shape is as it was compiled");
}

#endif
