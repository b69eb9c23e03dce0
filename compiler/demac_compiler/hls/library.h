/* The functions of the C library that a kernel gets as inlined helpers. A call of `f` goes to
 * `codir_library_f`. They have no lines of their own, so their faults and loops are at the caller's. */
#define CODIR_LIBRARY __attribute__((nodebug, no_builtin))

CODIR_LIBRARY unsigned codir_library_strnlen(const char *text, unsigned most)
{
    unsigned length = 0;
    while (length < most && text[length])
        length++;
    return length;
}

CODIR_LIBRARY unsigned codir_library_strlen(const char *text)
{
    unsigned length = 0;
    while (text[length])
        length++;
    return length;
}

CODIR_LIBRARY int codir_library_memcmp(const unsigned char *a, const unsigned char *b, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (a[i] != b[i])
            return a[i] - b[i];
    return 0;
}

CODIR_LIBRARY int codir_library_strncmp(const unsigned char *a, const unsigned char *b, unsigned most)
{
    for (unsigned i = 0; i < most; i++)
        if (a[i] != b[i] || !a[i])
            return a[i] - b[i];
    return 0;
}

CODIR_LIBRARY int codir_library_strcmp(const unsigned char *a, const unsigned char *b)
{
    while (*a == *b && *a)
        a++, b++;
    return *a - *b;
}

CODIR_LIBRARY const void *codir_library_memchr(const unsigned char *bytes, int wanted, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (bytes[i] == (unsigned char)wanted)
            return bytes + i;
    return 0;
}

CODIR_LIBRARY const char *codir_library_strchr(const char *text, int wanted)
{
    for (; *text != (char)wanted; text++)
        if (!*text)
            return 0;
    return text;
}

CODIR_LIBRARY char *codir_library_strcpy(char *to, const char *from)
{
    for (unsigned i = 0; (to[i] = from[i]); i++)
        continue;
    return to;
}

CODIR_LIBRARY char *codir_library_strncpy(char *to, const char *from, unsigned count)
{
    char last = 1;
    for (unsigned i = 0; i < count; i++)
        to[i] = last = last ? from[i] : 0;
    return to;
}

/* The numbers are FP_NAN, FP_INFINITE, FP_NORMAL, FP_SUBNORMAL and FP_ZERO, as the cores' <math.h> has them. */
CODIR_LIBRARY int codir_library___fpclassifyf(float x)
{
    return __builtin_fpclassify(0, 1, 4, 3, 2, x);
}

/* Long division of the significands, a bit for each step between the exponents. */
CODIR_LIBRARY float codir_library_fmodf(float x, float y)
{
    enum { SIZE = 0x7FFFFFFF, INFINITE = 0x7F800000, UNIT = 1 << 23 };
    const unsigned bits = __builtin_bit_cast(unsigned, x);
    const unsigned a = bits & SIZE, b = __builtin_bit_cast(unsigned, y) & SIZE;
    if (a >= INFINITE || b > INFINITE || !b)
        return __builtin_nanf("");
    if (a < b)
        return x;
    const int from = a < UNIT ? 0 : a / UNIT - 1, to = b < UNIT ? 0 : b / UNIT - 1;
    const unsigned divisor = b - to * UNIT;
    unsigned rest = a - from * UNIT;
    const int lift = __builtin_clz(divisor) - 8;
    for (int step = from - to + lift; step >= 0; step--)
        rest = (rest >= divisor << lift ? rest - (divisor << lift) : rest) << 1;
    rest >>= lift + 1;
    const int spare = __builtin_clz(rest | 1) - 8, shift = spare < to ? spare : to;
    return __builtin_bit_cast(float, (bits & ~SIZE) | (rest ? (rest << shift) + (to - shift) * UNIT : 0));
}
