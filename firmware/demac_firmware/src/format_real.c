/* printf's real numbers. Every digit is exact and ties round to even, as on the host. */
#include "format.h"

#include <stdint.h>

enum { BASE = 10000, MOST_DIGITS = 772 /* 2^53 * 5^1074 has 767 */ };

/* The number 0.DIGITS * 10^point, without trailing zeros. */
struct decimal {
    int size, point;
    uint8_t digits[MOST_DIGITS];
};

static int digit_at(const struct decimal *d, int index) { return index >= 0 && index < d->size ? d->digits[index] : 0; }

static void trim(struct decimal *d)
{
    while (d->size && !d->digits[d->size - 1])
        d->size--;
}

/* Expands mantissa * 2^exponent. A negative power of two is a power of five with the point moved. */
static void expand(struct decimal *d, uint64_t mantissa, int exponent)
{
    uint16_t limbs[MOST_DIGITS / 4];
    int used = 0;
    d->size = 0, d->point = 1;
    if (!mantissa)
        return;
    for (; mantissa % 2 == 0; mantissa /= 2)
        exponent++;
    for (; mantissa; mantissa /= BASE)
        limbs[used++] = mantissa % BASE;
    for (int left = exponent < 0 ? -exponent : exponent; left;) {
        uint32_t factor = 1, carry = 0;
        for (; left && factor < 80000; left--)
            factor *= exponent < 0 ? 5 : 2;
        for (int i = 0; i < used || carry; i++) {
            if (i == used)
                limbs[used++] = 0;
            carry += limbs[i] * factor;
            limbs[i] = carry % BASE;
            carry /= BASE;
        }
    }
    while (used--) {
        unsigned limb = limbs[used], four[] = {limb / 1000, limb / 100 % 10, limb / 10 % 10, limb % 10};
        for (int i = 0; i < 4; i++)
            if (d->size || four[i])
                d->digits[d->size++] = four[i];
    }
    d->point = d->size + (exponent < 0 ? exponent : 0);
    trim(d);
}

static void round_to(struct decimal *d, int size)
{
    if (size >= d->size)
        return;
    int first = digit_at(d, size);
    bool up = first > 5 || (first == 5 && (d->size > size + 1 || digit_at(d, size - 1) % 2));
    d->size = size < 0 ? 0 : size;
    if (!up) {
        trim(d);
        return;
    }
    while (d->size && d->digits[d->size - 1] == 9)
        d->size--;
    if (d->size)
        d->digits[d->size - 1]++;
    else
        d->digits[d->size++] = 1, d->point++;
}

/* Like snprintf(text, 7, "%c%+0*d", ...), and gives the length. */
static int exponent_text(char *text, char letter, int exponent, int least_digits)
{
    int magnitude = exponent < 0 ? -exponent : exponent, size = 2;
    text[0] = letter, text[1] = exponent < 0 ? '-' : '+';
    for (int scale = 1000, place = 4; scale; scale /= 10, place--)
        if (magnitude >= scale || place <= least_digits)
            text[size++] = '0' + magnitude / scale % 10;
    return size;
}

/* Writes `whole` digits that end at index `point`, `fraction` more, and a suffix. */
static void write_digits(struct sink *sink, const struct conversion *how, const char *prefix,
    const struct decimal *d, int point, int fraction, const char *suffix, int suffix_size)
{
    int whole = point > 0 ? point : 1;
    bool dot = fraction || how->alternate;
    int after = codir_format_open(sink, how, prefix, whole + dot + fraction + suffix_size);
    for (int index = point - whole; index < point + fraction; index++) {
        int digit = digit_at(d, index);
        put(sink, digit < 10 ? '0' + digit : how->letter + digit - 10);
        if (dot && index == point - 1)
            put(sink, '.');
    }
    for (int i = 0; i < suffix_size; i++)
        put(sink, suffix[i]);
    repeat(sink, ' ', after);
}

static void hexadecimal(struct decimal *d, uint64_t mantissa, int precision)
{
    if (precision >= 0 && precision < 13) {
        unsigned dropped = 52 - 4 * precision;
        mantissa += (1ull << (dropped - 1)) - 1 + (mantissa >> dropped & 1);
        mantissa = mantissa >> dropped << dropped;
    }
    for (d->size = 0; d->size < 14; d->size++)
        d->digits[d->size] = mantissa >> (52 - 4 * d->size) & 15;
    trim(d);
}

void codir_format_real(struct sink *sink, struct conversion how, double value)
{
    uint64_t bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    int biased = bits >> 52 & 0x7ff, exponent = (biased ? biased : 1) - 1023;
    uint64_t fraction = bits & ((1ull << 52) - 1), mantissa = fraction | (uint64_t)(biased != 0) << 52;
    char prefix[4] = {bits >> 63 ? '-' : how.sign}, suffix[6];
    char style = how.letter | ' ', upper = style ^ how.letter;
    struct decimal d;

    if (biased == 0x7ff) {
        how.zeros = false;
        int after = codir_format_open(sink, &how, prefix, 3);
        for (const char *c = fraction ? "nan" : "inf"; *c; c++)
            put(sink, *c ^ upper);
        repeat(sink, ' ', after);
        return;
    }
    if (style == 'a') {
        char *end = prefix + (prefix[0] != 0);
        end[0] = '0', end[1] = 'x' ^ upper;
        hexadecimal(&d, mantissa, how.precision);
        int shown = how.precision >= 0 ? how.precision : d.size ? d.size - 1 : 0;
        int suffix_size = exponent_text(suffix, 'p' ^ upper, mantissa ? exponent : 0, 1);
        write_digits(sink, &how, prefix, &d, 1, shown, suffix, suffix_size);
        return;
    }

    expand(&d, mantissa, exponent - 52);
    int precision = how.precision < 0 ? 6 : how.precision;
    if (style == 'g') {
        precision += !precision;
        round_to(&d, precision);
        style = d.point > -4 && d.point <= precision ? 'f' : 'e';
        precision = (how.alternate ? precision : d.size) - (style == 'f' ? d.point : 1);
        precision = precision < 0 ? 0 : precision;
    }
    round_to(&d, precision + (style == 'f' ? d.point : 1));
    if (style == 'f')
        write_digits(sink, &how, prefix, &d, d.point, precision, suffix, 0);
    else
        write_digits(sink, &how, prefix, &d, 1, precision, suffix, exponent_text(suffix, 'e' ^ upper, d.point - 1, 2));
}
