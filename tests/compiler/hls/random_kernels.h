/* What random kernels use. Each helper is defined for all its arguments, and gives no NaN a way out. */
#include <codir.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    uint8_t small;
    int16_t middle;
    float real;
    int32_t large;
} record;

static const uint16_t table[16] = {7, 65535, 300, 0, 1, 9999, 32768, 42, 5, 255, 256, 4097, 3, 60000, 12, 77};

static float tame(float x) { return x == x ? x : 1.5f; }
static int32_t whole(float x) { return x > -2e9f && x < 2e9f ? (int32_t)x : 7; }
static uint64_t wide_whole(float x) { return x >= 0 && x < 1e19f ? (uint64_t)x : x > -9e18f && x < 0 ? (uint64_t)(int64_t)x : 3; }
static uint32_t rotated(uint32_t x, uint32_t by) { return x << (by & 31) | x >> (-by & 31); }
static int32_t quotient(int32_t a, int16_t b) { return b == 0 || b == -1 ? a : a / b; }
static int32_t clamped(int32_t x, int32_t low, int32_t high) { return x < low ? low : x > high ? high : x; }

static uint32_t digits(uint32_t x)
{
    uint32_t count = 0;
    for (x &= 0xFFFF; x; x /= 10)
        count++;
    return count;
}
