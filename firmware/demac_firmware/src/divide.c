/* compiler-rt's division rounds a subnormal quotient wrongly. The link wraps it, and such a one is redone here. */
#include <stdint.h>

/* A finite operand that is not zero, as a significand whose top bit is `fraction_bits`, and an exponent. */
static uint64_t unpack(uint64_t magnitude, int fraction_bits, int *exponent)
{
    uint64_t one = (uint64_t)1 << fraction_bits;
    *exponent = magnitude < one ? 1 : (int)(magnitude >> fraction_bits);
    uint64_t significand = magnitude < one ? magnitude : (magnitude & (one - 1)) | one;
    for (; significand < one; significand <<= 1)
        --*exponent;
    return significand;
}

/* a / b in units of the least subnormal, rounded to nearest even. That is its encoding, if it is tiny. */
static uint64_t tiny_quotient(uint64_t a, uint64_t b, int fraction_bits, int bias)
{
    int a_exponent, b_exponent;
    uint64_t rest = unpack(a, fraction_bits, &a_exponent), divisor = unpack(b, fraction_bits, &b_exponent);
    uint64_t halves = 0;
    for (int bits = a_exponent - b_exponent + bias + fraction_bits; bits >= 0; bits--) {
        halves = halves << 1 | (rest >= divisor);
        rest = (rest >= divisor ? rest - divisor : rest) << 1;
    }
    return (halves >> 1) + (halves & 1 & (rest != 0 || halves & 2));
}

#define WRAP(name, word, fraction_bits, bias)                                    \
    word __real_##name(word, word);                                                    \
    word __wrap_##name(word a, word b)                                                 \
    {                                                                                  \
        const word magnitude = (word)-1 >> 1, one = (word)1 << fraction_bits;          \
        word quotient = __real_##name(a, b);                                           \
        if ((quotient & magnitude) > one || !(a & magnitude) || (b & magnitude) >> fraction_bits > 2 * bias) \
            return quotient;                                                           \
        return ((a ^ b) & ~magnitude) | tiny_quotient(a & magnitude, b & magnitude, fraction_bits, bias);    \
    }

/* The calling convention passes floating-point values as integers. */
WRAP(__divsf3, uint32_t, 23, 127)
WRAP(__divdf3, uint64_t, 52, 1023)
