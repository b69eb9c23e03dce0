/* Arithmetic and conversions as CPython and NumPy define them. Part of <codir_python.h>. */
#ifndef CODIR_PYTHON_NUMBERS_H
#define CODIR_PYTHON_NUMBERS_H

/* NumPy's integers. Division by zero gives 0, and a shift by the width or more leaves only the sign. */
#define CODIR_PY_INTEGERS(bits, S, U)                                                                   \
    static inline S codir_py_floor_divide_i##bits(S a, S b)                                             \
    {                                                                                                   \
        return b == 0 ? 0 : b == -1 ? (S)(0 - (U)a) : a / b - (a % b != 0 && (a ^ b) < 0);              \
    }                                                                                                   \
    static inline S codir_py_modulo_i##bits(S a, S b)                                                   \
    {                                                                                                   \
        S rest = b == 0 || b == -1 ? 0 : a % b;                                                         \
        return (b > 0 ? rest < 0 : rest > 0) ? rest + b : rest;                                         \
    }                                                                                                   \
    static inline U codir_py_floor_divide_u##bits(U a, U b) { return b ? a / b : 0; }                   \
    static inline U codir_py_modulo_u##bits(U a, U b) { return b ? a % b : 0; }                         \
    static inline U codir_py_shift_left_u##bits(U a, U count) { return count < bits ? a << count : 0; } \
    static inline U codir_py_shift_right_u##bits(U a, U count) { return count < bits ? a >> count : 0; } \
    static inline S codir_py_shift_right_i##bits(S a, U count) { return a >> (count < bits ? count : bits - 1); } \
    static inline S codir_py_absolute_i##bits(S a) { return (S)(a < 0 ? 0 - (U)a : (U)a); }             \
    static inline U codir_py_power_u##bits(U base, U exponent)                                          \
    {                                                                                                   \
        U result = 1;                                                                                   \
        for (; exponent; exponent >>= 1, base *= base)                                                  \
            if (exponent & 1)                                                                           \
                result *= base;                                                                         \
        return result;                                                                                  \
    }

CODIR_PY_INTEGERS(32, int32_t, uint32_t)
CODIR_PY_INTEGERS(64, int64_t, uint64_t)

/* Floats. One that an integer cannot hold becomes the least integer, as on x86-64. */
#define CODIR_PY_FLOATS(name, T, f)                                                                     \
    static inline T codir_py_modulo_##name(T a, T b)                                                    \
    {                                                                                                   \
        T rest = fmod##f(a, b);                                                                         \
        return rest == 0 ? copysign##f(0, b) : (b < 0) != (rest < 0) ? rest + b : rest;                 \
    }                                                                                                   \
    static inline T codir_py_floor_divide_##name(T a, T b)                                              \
    {                                                                                                   \
        if (b == 0)                                                                                     \
            return a / b;                                                                               \
        T rest = fmod##f(a, b), quotient = (a - rest) / b;                                              \
        if (rest != 0 && (b < 0) != (rest < 0))                                                         \
            quotient -= 1;                                                                              \
        if (quotient == 0)                                                                              \
            return copysign##f(0, a / b);                                                               \
        T whole = floor##f(quotient);                                                                   \
        return quotient - whole > (T)0.5 ? whole + 1 : whole;                                           \
    }                                                                                                   \
    static inline T codir_py_power_##name(T a, T b) { return pow##f(a, b); }                            \
    static inline int32_t codir_py_##name##_to_i32(T x) { return fabs##f(x) < (T)0x1p31 ? (int32_t)x : INT32_MIN; } \
    static inline int64_t codir_py_##name##_to_i64(T x) { return fabs##f(x) < (T)0x1p63 ? (int64_t)x : INT64_MIN; } \
    static inline uint64_t codir_py_##name##_to_u64(T x)                                                \
    {                                                                                                   \
        return x >= (T)0x1p64 ? 0 : x >= (T)0x1p63 ? (uint64_t)x : (uint64_t)codir_py_##name##_to_i64(x); \
    }                                                                                                   \
    static inline T codir_py_truncates_##name(T x, double low, double end, CODIR_PY_PLACE)              \
    {                                                                                                   \
        CODIR_PY_CHECK(trunc(x) >= low && x < end, "OverflowError: a float is out of bounds for its integer type"); \
        return x;                                                                                       \
    }

CODIR_PY_FLOATS(f32, float, f)
CODIR_PY_FLOATS(f64, double, )

/* Python's own integers, which have 64 bits here. */
#define CODIR_PY_TOO_LARGE "OverflowError: an int needs more than 64 bits; demac.i64 and demac.u64 wrap"
#define CODIR_PY_EXACT(name, builtin)                                                 \
    static inline int64_t codir_py_##name##_int(int64_t a, int64_t b, CODIR_PY_PLACE) \
    {                                                                                 \
        int64_t result;                                                               \
        CODIR_PY_RAISE_IF(builtin(a, b, &result), CODIR_PY_TOO_LARGE);                \
        return result;                                                                \
    }

CODIR_PY_EXACT(add, __builtin_add_overflow)
CODIR_PY_EXACT(subtract, __builtin_sub_overflow)
CODIR_PY_EXACT(multiply, __builtin_mul_overflow)

static inline int64_t codir_py_absolute_int(int64_t a, CODIR_PY_PLACE)
{
    return a < 0 ? codir_py_subtract_int(0, a, file, line) : a;
}

static inline int64_t codir_py_floor_divide_int(int64_t a, int64_t b, CODIR_PY_PLACE)
{
    CODIR_PY_RAISE_IF(b == -1 && a == INT64_MIN, CODIR_PY_TOO_LARGE);
    return codir_py_floor_divide_i64(a, b);
}

static inline int64_t codir_py_shift_left_int(int64_t a, int64_t count, CODIR_PY_PLACE)
{
    int64_t result = (int64_t)codir_py_shift_left_u64((uint64_t)a, (uint64_t)count);
    CODIR_PY_RAISE_IF(codir_py_shift_right_i64(result, (uint64_t)count) != a, CODIR_PY_TOO_LARGE);
    return result;
}

static inline int64_t codir_py_power_int(int64_t base, int64_t exponent, CODIR_PY_PLACE)
{
    int64_t result = exponent & 1 ? base : 1;
    while (exponent >>= 1) {
        base = codir_py_multiply_int(base, base, file, line);
        if (exponent & 1)
            result = codir_py_multiply_int(result, base, file, line);
    }
    return result;
}

static inline uint64_t codir_py_magnitude(int64_t a) { return a < 0 ? 0 - (uint64_t)a : (uint64_t)a; }

/* Rounded once, even if a double cannot hold the operands. */
static inline double codir_py_divide_int(int64_t a, int64_t b)
{
    uint64_t dividend = codir_py_magnitude(a), divisor = codir_py_magnitude(b);
    if ((dividend | divisor) >> 53 == 0 || a == 0)
        return (double)a / (double)b;
    uint64_t quotient = dividend / divisor, rest = dividend % divisor;
    double scale = (a ^ b) < 0 ? -1 : 1;
    for (; quotient >> 56 == 0; scale /= 2) {
        rest <<= 1;
        quotient = quotient << 1 | (rest >= divisor);
        rest -= rest >= divisor ? divisor : 0;
    }
    return (double)(quotient | (rest != 0)) * scale;
}

/* `pow(base, exponent, modulus)`. Doubling in place of multiplying keeps everything within 64 bits. */
static inline uint64_t codir_py_product_modulo(uint64_t a, uint64_t b, uint64_t modulus)
{
    if (modulus >> 32 == 0)
        return a * b % modulus;
    uint64_t product = 0;
    for (; b; b >>= 1, a = 2 * a % modulus)
        if (b & 1)
            product = (product + a) % modulus;
    return product;
}

static inline int64_t codir_py_power_modulo(int64_t base, int64_t exponent, int64_t modulus, CODIR_PY_PLACE)
{
    CODIR_PY_RAISE_IF(exponent < 0 || modulus <= 0, "ValueError: pow() needs a positive modulus, and no negative exponent");
    uint64_t m = (uint64_t)modulus, square = (uint64_t)codir_py_modulo_i64(base, modulus), result = 1 % m;
    for (; exponent; exponent >>= 1, square = codir_py_product_modulo(square, square, m))
        if (exponent & 1)
            result = codir_py_product_modulo(result, square, m);
    return (int64_t)result;
}

static inline uint64_t codir_py_gcd(int64_t x, int64_t y)
{
    uint64_t a = codir_py_magnitude(x), b = codir_py_magnitude(y);
    while (b) {
        uint64_t rest = a % b;
        a = b, b = rest;
    }
    return a;
}

static inline int64_t codir_py_isqrt(int64_t n, CODIR_PY_PLACE)
{
    CODIR_PY_RAISE_IF(n < 0, "ValueError: isqrt() of a negative number");
    uint64_t root = (uint64_t)sqrt((double)n);
    return (int64_t)(root - (root * root > (uint64_t)n));
}

/* The product of the `k` numbers up to `n`. To choose, it is divided by `k!` on the way. */
static inline int64_t codir_py_arrangements(int64_t n, int64_t k, _Bool choose, CODIR_PY_PLACE)
{
    CODIR_PY_RAISE_IF(n < 0 || k < 0, "ValueError: a count is negative");
    if (k > n)
        return 0;
    int64_t result = 1, factors = choose && n - k < k ? n - k : k;
    for (int64_t i = 1; i <= factors; i++) {
        int64_t divisor = choose ? i : 1, shared = (int64_t)codir_py_gcd(result, divisor);
        result = codir_py_multiply_int(result / shared, (n - i + 1) / (divisor / shared), file, line);
    }
    return result;
}

static inline int32_t codir_py_bit_length(uint64_t a) { return a ? 64 - __builtin_clzll(a) : 0; }

/* These have the sign of `a - b`. */
static inline int codir_py_order(int64_t a, uint64_t b) { return a < 0 || (uint64_t)a < b ? -1 : (uint64_t)a > b; }

static inline double codir_py_order_real(int64_t a, double b)
{
    if ((double)a != b)
        return (double)a - b;
    return b >= 0x1p63 || a < (int64_t)b ? -1 : a > (int64_t)b;
}

/* Each of these gives back its first argument, unless Python would raise an exception. */
static inline int64_t codir_py_divisor(int64_t b, CODIR_PY_PLACE)
{
    CODIR_PY_RAISE_IF(b == 0, "ZeroDivisionError: division of an int by zero");
    return b;
}

static inline int64_t codir_py_shift_count(int64_t count, CODIR_PY_PLACE)
{
    CODIR_PY_RAISE_IF(count < 0, "ValueError: negative shift count");
    return count;
}

static inline int64_t codir_py_exponent(int64_t exponent, CODIR_PY_PLACE)
{
    CODIR_PY_RAISE_IF(exponent < 0, "ValueError: an integer to a negative power; make the base a float");
    return exponent;
}

static inline int64_t codir_py_signed(uint64_t a, CODIR_PY_PLACE)
{
    CODIR_PY_RAISE_IF(a >> 63, CODIR_PY_TOO_LARGE);
    return (int64_t)a;
}

static inline uint64_t codir_py_unsigned(int64_t a, CODIR_PY_PLACE)
{
    CODIR_PY_RAISE_IF(a < 0, "OverflowError: one int needs 64 bits without a sign, and another is negative");
    return (uint64_t)a;
}

static inline int64_t codir_py_whole(double x, CODIR_PY_PLACE)
{
    CODIR_PY_RAISE_IF(!(x >= -0x1p63 && x < 0x1p63), "OverflowError: a float is too large for an int, or is NaN");
    return (int64_t)x;
}

#define CODIR_PY_OUT_OF_BOUNDS "OverflowError: an integer is out of bounds for the type that it meets"

static inline int64_t codir_py_within(int64_t a, int64_t low, int64_t high, CODIR_PY_PLACE)
{
    CODIR_PY_CHECK(low <= a && a <= high, CODIR_PY_OUT_OF_BOUNDS);
    return a;
}

static inline uint64_t codir_py_at_most(uint64_t a, uint64_t high, CODIR_PY_PLACE)
{
    CODIR_PY_CHECK(a <= high, CODIR_PY_OUT_OF_BOUNDS);
    return a;
}

static inline double codir_py_real_divisor(double b, CODIR_PY_PLACE)
{
    CODIR_PY_CHECK(b != 0, "ZeroDivisionError: division of a float by zero");
    return b;
}

/* The result of a function of `math`, which may be NaN or infinite only if an argument is. */
static inline double codir_py_math(double result, double x, double y, CODIR_PY_PLACE)
{
    CODIR_PY_CHECK(!isnan(result) || isnan(x) || isnan(y), "ValueError: math domain error");
    CODIR_PY_CHECK(!isinf(result) || !isfinite(x) || !isfinite(y), "ValueError: math domain or range error");
    return result;
}

static inline double codir_py_power_float(double a, double b, CODIR_PY_PLACE)
{
    CODIR_PY_RAISE_IF(b != floor(b) && a < 0 && isfinite(a) && isfinite(b), "ValueError: this power is a complex number");
    return codir_py_math(pow(a, b), a, b, file, line);
}

/* `round(x, n)`, where `scale` is exactly 10**n. The product's rounding error decides what looks like a tie. */
static inline double codir_py_round(double x, double scale)
{
    double scaled = x * scale, whole = rint(scaled), error = fma(x, scale, -scaled);
    if (!(fabs(scaled) < 0x1p53))
        return x;
    if (fabs(scaled - whole) == 0.5 && error != 0)
        whole = error > 0 ? ceil(scaled) : floor(scaled);
    return whole / scale;
}

static inline _Bool codir_py_is_close(double a, double b, double relative, double absolute)
{
    return a == b || (isfinite(a) && isfinite(b) && fabs(a - b) <= fmax(relative * fmax(fabs(a), fabs(b)), absolute));
}

#endif
