/* The functions that are applied element by element. Part of <codir_nn_variant.h>. */

NN_INLINE nn_floats NN(magnitude)(nn_floats x) { return __builtin_elementwise_abs(x); }

/* Gives e^r - 1 and `n`, where x = n ln 2 + r and |r| <= ln 2 / 2. */
NN_INLINE nn_floats NN(reduce_exponent)(nn_floats x, nn_ints *n)
{
    const float rounder = 0x1.8p23f; /* adding it leaves an integer in the low bits */
    nn_floats shifted = NN(fma)(x, 1.44269504f, rounder), whole = shifted - rounder;
    *n = ((nn_ints)shifted & 0x7FFFFF) - 0x400000;
    nn_floats r = NN(fma)(whole, 2.12194440e-4f, NN(fma)(whole, -0.693359375f, x));
    static const float taylor[] = {1.0f / 720, 1.0f / 120, 1.0f / 24, 1.0f / 6, 1.0f / 2};
    nn_floats series = 1.0f / 5040;
    NN_EACH(k, 5)
        series = NN(fma)(series, r, taylor[k]);
    return NN(fma)(series, r * r, r);
}

NN_INLINE nn_floats NN(power_of_two)(nn_ints n) { return (nn_floats)((n + 127 & 255) << 23); }

NN_INLINE nn_floats NN(exponential)(nn_floats x)
{
    nn_ints n;
    nn_floats rest = NN(reduce_exponent)(NN(within)(x, -104, 89), &n);
    /* In two halves, so that the result overflows and underflows where it should. */
    return (rest + 1.0f) * NN(power_of_two)(n >> 1) * NN(power_of_two)(n - (n >> 1));
}

/* e^x - 1 for x <= 0, exact to the last places near 0. */
NN_INLINE nn_floats NN(decay)(nn_floats x)
{
    nn_ints n;
    nn_floats rest = NN(reduce_exponent)(NN(within)(x, -20, 0), &n), scale = NN(power_of_two)(n);
    return NN(fma)(rest, scale, scale - 1.0f);
}

NN_INLINE nn_floats NN(logistic)(nn_floats x) { return 1.0f / (1.0f + NN(exponential)(-x)); }

NN_INLINE nn_floats NN(hyperbolic)(nn_floats x)
{
    nn_floats e = NN(decay)(-2.0f * NN(magnitude)(x));
    return __builtin_elementwise_copysign(e / (e + 2.0f), x);
}

/* erfc(|x|), by the Chebyshev fit in Numerical Recipes, whose relative error is below 1.2e-7. */
NN_INLINE nn_floats NN(error_tail)(nn_floats x)
{
    static const float fit[] = {-0.82215223f, 1.48851587f, -1.13520398f, 0.27886807f, -0.18628806f,
        0.09678418f, 0.37409196f, 1.00002368f, -1.26551223f};
    nn_floats t = 1.0f / NN(fma)(NN(magnitude)(x), 0.5f, 1.0f), sum = 0.17087277f;
    NN_EACH(k, 9)
        sum = NN(fma)(sum, t, fit[k]);
    return t * NN(exponential)(sum - x * x);
}

NN_INLINE nn_floats NN(error)(nn_floats x)
{
    nn_floats square = x * x;
    nn_floats series = NN(fma)(NN(fma)(NN(fma)(square, -1.0f / 42, 0.1f), square, -1.0f / 3), square, 1.0f);
    nn_floats far = __builtin_elementwise_copysign(1.0f - NN(error_tail)(x), x);
    return NN(select)(square < 0.0625f, 1.12837917f * x * series, far);
}

/* The share of a normal distribution that lies below x. */
NN_INLINE nn_floats NN(normal_share)(nn_floats x)
{
    nn_floats tail = 0.5f * NN(error_tail)(x * 0.70710678f);
    return NN(select)(x < 0.0f, tail, 1.0f - tail);
}

#define NN_VECTORS(name, result)                                                                          \
    NN_INLINE nn_floats NN(name##_of)(nn_floats x, nn_floats y, float alpha, float beta)                  \
    {                                                                                                     \
        (void)y, (void)alpha, (void)beta;                                                                 \
        return result;                                                                                    \
    }                                                                                                     \
    NN_KERNEL void NN(name)(float *out, const float *x, const float *y, int n, float alpha, float beta)   \
    {                                                                                                     \
        int i = 0;                                                                                        \
        for (; i + NN_LANES <= n; i += NN_LANES)                                                          \
            NN(store)(out + i, NN(name##_of)(NN(load)(x + i), NN(load)(y + i), alpha, beta));             \
        if (i < n) {                                                                                      \
            nn_floats a = NN(load_some)(x + i, n - i), b = NN(load_some)(y + i, n - i);                   \
            NN(store_some)(out + i, NN(name##_of)(a, b, alpha, beta), n - i);                             \
        }                                                                                                 \
    }

#define NN_SCALARS(name, result)                                                                          \
    NN_KERNEL void NN(name)(float *out, const float *xs, const float *ys, int n, float alpha, float beta) \
    {                                                                                                     \
        for (int i = 0; i < n; i++) {                                                                     \
            float x = xs[i], y = ys[i];                                                                   \
            (void)y, (void)alpha, (void)beta;                                                             \
            out[i] = result;                                                                              \
        }                                                                                                 \
    }

NN_VECTORS(add, x + y)
NN_VECTORS(subtract, x - y)
NN_VECTORS(multiply, x * y)
NN_VECTORS(divide, x / y)
NN_VECTORS(maximum, NN(select)(y != y, y, NN(at_least)(x, y)))
NN_VECTORS(minimum, NN(select)(y != y, y, NN(at_most)(x, y)))
NN_VECTORS(prelu, NN(leak)(x, y))
NN_SCALARS(power, powf(x, y))

NN_VECTORS(clamp, NN(within)(x, alpha, beta))
NN_VECTORS(leaky, NN(leak)(x, alpha))
NN_VECTORS(sigmoid, NN(logistic)(x))
NN_VECTORS(tanh, NN(hyperbolic)(x))
NN_VECTORS(hard_sigmoid, NN(within)(x * alpha + beta, 0, 1))
NN_VECTORS(hard_swish, x * NN(within)(x * alpha + beta, 0, 1))
NN_VECTORS(swish, x * NN(logistic)(x * alpha))
NN_VECTORS(elu, beta * NN(select)(x < 0.0f, alpha * NN(decay)(x), x))
NN_VECTORS(erf, NN(error)(x))
NN_VECTORS(gelu, x * NN(normal_share)(x))
NN_VECTORS(gelu_tanh, x * NN(logistic)(x * NN(fma)(x * x, 0.07135481f, 1.59576912f)))
NN_VECTORS(softsign, x / (1.0f + NN(magnitude)(x)))
NN_VECTORS(exp, NN(exponential)(x))
NN_VECTORS(abs, NN(magnitude)(x))
NN_VECTORS(sqrt, __builtin_elementwise_sqrt(x))
NN_SCALARS(log, logf(x))
NN_SCALARS(softplus, (x > 0 ? x : 0) + log1pf(expf(-fabsf(x))))
NN_SCALARS(floor, floorf(x))
NN_SCALARS(ceil, ceilf(x))

#undef NN_VECTORS
#undef NN_SCALARS
