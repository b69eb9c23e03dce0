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

/* Enough exact digits to tell a tie from what is merely near one. */
enum { CODIR_PY_FIGURES = 32, CODIR_PY_SINGLE_FIGURES = 24 };

/* Cuts exact digits down to the fewest that still mean `x`, which is positive. Gives their number. */
static inline int codir_py_shorten(char *figures, int *exponent, double x, _Bool single)
{
    double below = x - (single ? nextafterf((float)x, 0) : nextafter(x, 0));
    double above = (single ? nextafterf((float)x, INFINITY) : nextafter(x, INFINITY)) - x;
    above = isinf(above) ? below : above;
    /* What is exactly half way to a neighbour is read as the even one. */
    double slack = fmod(x / above, 2) == 0 ? 1 + 1e-12 : 1 - 1e-12;
    /* How far down and up it is to the numbers with so many digits, in units of their last. */
    double tails[CODIR_PY_FIGURES + 1], lacks[CODIR_PY_FIGURES + 1];
    int last = single ? CODIR_PY_SINGLE_FIGURES : CODIR_PY_FIGURES;
    while (figures[last - 1] == '0')
        last--;
    if (last <= (single ? 6 : 15) && x >= (single ? 0x1p-126 : 0x1p-1022))
        return last;
    tails[last] = 0, lacks[last] = 1;
    for (int index = last; index-- > 0;) {
        tails[index] = (figures[index] - '0' + tails[index + 1]) * 0.1;
        lacks[index] = ('9' - figures[index] + lacks[index + 1]) * 0.1;
    }
    below /= x, above /= x;
    int count = 1;
    _Bool rounds_up;
    for (double reach = 5 * slack * tails[0];; count++, reach *= 10) {
        double tail = tails[count];
        _Bool down = tail <= below * reach, up = lacks[count] <= above * reach;
        rounds_up = up && (!down || tail > 0.5 || (tail == 0.5 && figures[count - 1] % 2));
        if (down || up)
            break;
    }
    if (rounds_up) {
        while (count && figures[count - 1] == '9')
            count--;
        if (count)
            figures[count - 1]++;
        else
            figures[count++] = '1', ++*exponent;
    }
    return count;
}

/* `str(x)` in 104 bytes. `single` is for an f32. */
static __attribute__((noinline, unused)) const char *codir_py_repr(char *text, double x, _Bool single)
{
    if (!isfinite(x) || x == 0)
        return isnan(x) ? "nan" : x < 0 ? "-inf" : x > 0 ? "inf" : signbit(x) ? "-0.0" : "0.0";
    char exact[CODIR_PY_FIGURES + 16], *figures = exact + 1, *out = text;
    int all = single ? CODIR_PY_SINGLE_FIGURES : CODIR_PY_FIGURES;
    snprintf(exact, sizeof exact, "%.*e", all - 1, fabs(x));
    figures[0] = exact[0];
    int exponent = atoi(figures + all + 1), count = codir_py_shorten(figures, &exponent, fabs(x), single);
    if (x < 0)
        *out++ = '-';
    if (fabs(x) < 1e-4 || fabs(x) >= (single ? 1e6 : 1e16)) {
        snprintf(out, 32, "%c%s%.*se%+03d", figures[0], count > 1 ? "." : "", count - 1, figures + 1, exponent);
        return text;
    }
    for (int index = exponent < 0 ? exponent : 0; index < count || index < exponent + 2; index++) {
        *out++ = index >= 0 && index < count ? figures[index] : '0';
        if (index == exponent)
            *out++ = '.';
    }
    *out = 0;
    return text;
}

#endif
