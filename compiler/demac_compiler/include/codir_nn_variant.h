/* Every kernel for one width of vector, which may be a single float. <codir_nn.h> includes this for each variant. */
#if CODIR_NN_VARIANT
#define NN(name) codir_nn_##name##_wide
#define NN_LANES 8
#define NN_TARGET __attribute__((target("avx2,fma")))
#else
#define NN(name) codir_nn_##name##_plain
#if defined(__x86_64__) || defined(__aarch64__)
#define NN_LANES 4
#else
#define NN_LANES 1
#endif
#define NN_TARGET
#endif

/* The checking mode does not optimise, so inlining would only make its code larger. */
#if CODIR_CHECKS
#define NN_INLINE static inline __attribute__((unused))
#define NN_EACH(index, count) for (int index = 0; index < (count); index++)
#else
#define NN_INLINE CODIR_NN_INLINE NN_TARGET
#define NN_EACH(index, count) _Pragma("clang loop unroll(full)") for (int index = 0; index < (count); index++)
#endif
#define NN_KERNEL static inline __attribute__((noinline, unused)) NN_TARGET
#define NN_ROLLED _Pragma("clang loop unroll(disable) vectorize(disable)")

#define nn_floats NN(floats)
#define nn_ints NN(ints)
typedef float nn_floats __attribute__((ext_vector_type(NN_LANES), aligned(4), may_alias));
typedef int nn_ints __attribute__((ext_vector_type(NN_LANES), aligned(4), may_alias));

NN_INLINE nn_floats NN(all)(float x) { return x; }
NN_INLINE nn_floats NN(load)(const float *from) { return *(const nn_floats *)from; }
NN_INLINE void NN(store)(float *to, nn_floats x) { *(nn_floats *)to = x; }

NN_INLINE nn_floats NN(select)(nn_ints mask, nn_floats yes, nn_floats no)
{
    return (nn_floats)((mask & (nn_ints)yes) | (~mask & (nn_ints)no));
}

/* Each gives `x` if either is a NaN. */
NN_INLINE nn_floats NN(at_least)(nn_floats x, nn_floats low) { return NN(select)(x < low, low, x); }
NN_INLINE nn_floats NN(at_most)(nn_floats x, nn_floats high) { return NN(select)(x > high, high, x); }

NN_INLINE nn_floats NN(within)(nn_floats x, float low, float high)
{
    return NN(at_most)(NN(at_least)(x, low), high);
}

NN_INLINE nn_floats NN(leak)(nn_floats x, nn_floats slope) { return NN(select)(x < 0.0f, x * slope, x); }

/* a * b + c, in one instruction where there is one. */
NN_INLINE nn_floats NN(fma)(nn_floats a, nn_floats b, nn_floats c)
{
#if CODIR_NN_VARIANT || defined(__aarch64__)
    return __builtin_elementwise_fma(a, b, c);
#else
    return a * b + c;
#endif
}

/* These touch only the first `count` floats, which may be none, or more than a vector has. Other lanes load 0. */
NN_INLINE nn_floats NN(load_some)(const float *from, int count)
{
#if CODIR_NN_VARIANT
    return __builtin_ia32_maskloadps256((const void *)from, (nn_ints){0, 1, 2, 3, 4, 5, 6, 7} < count);
#else
    if (count >= NN_LANES)
        return NN(load)(from);
    nn_floats x = 0.0f;
    NN_EACH(lane, NN_LANES - 1)
        if (lane < count)
            x[lane] = from[lane];
    return x;
#endif
}

NN_INLINE void NN(store_some)(float *to, nn_floats x, int count)
{
    if (count >= NN_LANES) {
        NN(store)(to, x);
        return;
    }
#if NN_LANES > 1
    /* In pieces, since AMD's masked store takes a dozen cycles. */
    typedef float four __attribute__((ext_vector_type(4), aligned(4), may_alias));
    typedef float two __attribute__((ext_vector_type(2), aligned(4), may_alias));
    four rest = x.s0123;
#if NN_LANES > 4
    if (count >= 4)
        *(four *)to = rest, rest = x.hi, to += 4, count -= 4;
#endif
    if (count >= 2)
        *(two *)to = rest.lo, rest = rest.s2323, to += 2, count -= 2;
    if (count >= 1)
        *to = rest.x;
#endif
}

NN_INLINE void NN(apply)(const codir_nn_step *step, float *out, const float *x, const float *y, int count)
{
    step->function[CODIR_NN_VARIANT](out, x, y, count, step->alpha, step->beta);
}

/* Applies a layer's activation, if it has one, to `count` results that are still in the cache. */
NN_INLINE void NN(activate)(const codir_nn_layer *layer, float *out, int count)
{
    if (layer->activation.function[0])
        NN(apply)(&layer->activation, out, out, out, count);
}

#include <codir_nn_functions.h>
#include <codir_nn_lines.h>
#include <codir_nn_product.h>
#include <codir_nn_window.h>

#undef CODIR_NN_VARIANT
#undef NN
#undef NN_LANES
#undef NN_TARGET
#undef NN_INLINE
#undef NN_KERNEL
#undef NN_EACH
#undef NN_ROLLED
#undef nn_floats
#undef nn_ints
