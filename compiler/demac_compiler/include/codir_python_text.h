/* Numbers as Python prints them. Part of <codir_python.h>. */
#ifndef CODIR_PYTHON_TEXT_H
#define CODIR_PYTHON_TEXT_H

/* Python shows no sign on a NaN. */
static inline double codir_py_printable(double x) { return isnan(x) ? fabs(x) : x; }

/* An integer in any base up to 16, in 104 bytes, with zeros after its sign to fill `width`. */
static inline const char *codir_py_digits(
    char *text, const char *sign, uint64_t magnitude, const char *digits, unsigned base, int width)
{
    char *out = text + 103;
    *out = 0;
    do
        *--out = digits[magnitude % base];
    while ((magnitude /= base) || text + 103 - out + (*sign != 0) < width);
    if (*sign)
        *--out = *sign;
    return out;
}

/* `str(x)` in 32 bytes: the fewest digits that give `x` back. `single` is for an f32. */
static inline const char *codir_py_repr(char *text, double x, _Bool single)
{
    if (!isfinite(x))
        return isnan(x) ? "nan" : x < 0 ? "-inf" : "inf";
    int digits = 0;
    do
        snprintf(text, 32, "%.*e", digits++, x);
    while (digits < 17 && (single ? strtof(text, NULL) : strtod(text, NULL)) != x);
    if (x != 0 && (fabs(x) < 1e-4 || fabs(x) >= (single ? 1e6 : 1e16)))
        return text;

    /* Moves the point, and fills the gap with zeros. */
    char figures[32], *start = text + (*text == '-'), *out = start;
    int exponent = atoi(strchr(text, 'e') + 1);
    for (int index = 0; index < digits; index++)
        figures[index] = start[index + (index > 0)];
    for (int index = exponent < 0 ? exponent : 0; index < digits || index < exponent + 2; index++) {
        *out++ = index >= 0 && index < digits ? figures[index] : '0';
        if (index == exponent)
            *out++ = '.';
    }
    *out = 0;
    return text;
}

#endif
