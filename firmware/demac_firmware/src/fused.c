/* Fused multiply-add in single precision, for `fmaf` and for the four instructions that the cores lack.
 * It is all integer arithmetic, so the compiler cannot use those instructions here. */
#include <stdbool.h>
#include <stdint.h>

#define SIGN 0x80000000u
#define INFINITE 0x7f800000u
#define CANONICAL_NAN 0x7fc00000u
#define HIDDEN_BIT 0x00800000u

/* RISC-V's rounding modes. The dynamic one is NEAREST_EVEN, as there is no fcsr. */
enum { NEAREST_EVEN, TOWARD_ZERO, DOWN, UP, NEAREST_AWAY };

/* digits * 2^(exponent - 127 - point), where each use says where the point is. */
struct number {
    uint64_t digits;
    int exponent;
};

/* Normalises a magnitude other than zero, with the point at 23. */
static inline struct number unpack(uint32_t magnitude)
{
    int exponent = magnitude >> 23;
    if (!exponent)
        for (exponent = 1; magnitude < HIDDEN_BIT; exponent--)
            magnitude <<= 1;
    return (struct number){(magnitude & (HIDDEN_BIT - 1)) | HIDDEN_BIT, exponent};
}

/* The last bit of the result also stands for whatever fell off. */
static inline uint64_t shift_right(uint64_t digits, int distance)
{
    if (distance > 63)
        return digits != 0;
    uint64_t kept = digits >> distance;
    return kept | (kept << distance != digits);
}

/* Rounds a number other than zero, with the point at 60 and the top bit clear. */
static inline uint32_t pack(uint32_t sign, struct number number, unsigned mode)
{
    for (; !(number.digits >> 55); number.exponent -= 8)
        number.digits <<= 8;
    for (; !(number.digits >> 62); number.exponent--)
        number.digits <<= 1;
    /* Seven bits lie below the last place. The hidden bit will add the one that `field` lacks. */
    uint32_t digits = number.digits >> 32 | ((uint32_t)number.digits != 0);
    int field = number.exponent + 1;
    if (field < 0) {
        digits = shift_right(digits, -field);
        field = 0;
    } else if (field > 253) { /* just short of infinity, so that the mode decides */
        digits = INT32_MAX;
        field = 253;
    }
    if (mode == NEAREST_AWAY)
        digits += 0x40;
    else if (mode == NEAREST_EVEN || mode > NEAREST_AWAY)
        digits += 0x3f + (digits >> 7 & 1);
    else if (mode == (sign ? DOWN : UP))
        digits += 0x7f;
    return sign | (((uint32_t)field << 23) + (digits >> 7));
}

/* a * b + c, rounded once. */
static uint32_t multiply_add(uint32_t a, uint32_t b, uint32_t c, unsigned mode)
{
    uint32_t sign = (a ^ b) & SIGN, cancelled = mode == DOWN ? SIGN : 0;
    uint32_t x = a & ~SIGN, y = b & ~SIGN, z = c & ~SIGN;
    bool opposed = sign != (c & SIGN);

    if (x > INFINITE || y > INFINITE || z > INFINITE)
        return CANONICAL_NAN;
    if (x == INFINITE || y == INFINITE)
        return !x || !y || (z == INFINITE && opposed) ? CANONICAL_NAN : sign | INFINITE;
    if (z == INFINITE || !x || !y)
        return !z && opposed ? cancelled : c;

    struct number left = unpack(x), right = unpack(y);
    struct number sum = {left.digits * right.digits << 14, left.exponent + right.exponent - 127};
    if (z) {
        /* Both terms end in 14 zeros, so bits fall off only when they are too far apart to cancel. */
        struct number addend = unpack(z);
        addend.digits <<= 37;
        if (addend.exponent > sum.exponent)
            sum = (struct number){shift_right(sum.digits, addend.exponent - sum.exponent), addend.exponent};
        else
            addend.digits = shift_right(addend.digits, sum.exponent - addend.exponent);
        sum.digits += opposed ? -addend.digits : addend.digits;
        if (!sum.digits)
            return cancelled;
        if (sum.digits >> 63) {
            sum.digits = -sum.digits;
            sign ^= SIGN;
        }
    }
    return pack(sign, sum, mode);
}

/* Weak, so that a program may have its own. So is compiler-rt's, which can round twice: the linker takes
 * the first, and the firmware must come before it. */
__attribute__((weak)) float fmaf(float a, float b, float c)
{
    union word {
        float number;
        uint32_t bits;
    } x = {a}, y = {b}, z = {c};
    return (union word){.bits = multiply_add(x.bits, y.bits, z.bits, NEAREST_EVEN)}.number;
}

#ifdef __riscv_zfinx

/* For the libraries, and for calls through a pointer. compiler-rt's works on integers. */
__attribute__((weak)) float sqrtf(float x)
{
    __asm__("fsqrt.s %0, %0" : "+r"(x));
    return x;
}

/* Carries out FMADD, FMSUB, FNMSUB or FNMADD on saved registers. Opcode bit 3 negates the product, and
 * bit 2 the addend. */
__attribute__((used)) static void emulate(uint32_t registers[32], uint32_t instruction)
{
    uint32_t a = registers[instruction >> 15 & 31] ^ (instruction >> 3 << 31);
    uint32_t b = registers[instruction >> 20 & 31];
    uint32_t c = registers[instruction >> 27] ^ (instruction >> 2 << 31);
    registers[instruction >> 7 & 31] = multiply_add(a, b, c, instruction >> 12 & 7);
}

/* All but x0, sp and tp. */
#define FOR_EACH_REGISTER(instruction)                                                              \
    ".irp n, 1,3,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"     \
    instruction " x\\n, 4 * \\n(sp)\n"                                                              \
    ".endr\n"

/* A core jumps here in place of a fused instruction, with the next one's address in tp. Only rd changes. */
__attribute__((naked)) void codir_fused(void)
{
    __asm__("addi sp, sp, -128\n"
            FOR_EACH_REGISTER("sw")
            "addi a0, sp, 128\n"
            "sw zero, 0(sp)\n"
            "sw a0, 8(sp)\n"
            "mv a0, sp\n"
            "lw a1, -4(tp)\n"
            "call emulate\n"
            FOR_EACH_REGISTER("lw")
            "lw sp, 8(sp)\n"
            "jr tp");
}

#endif
