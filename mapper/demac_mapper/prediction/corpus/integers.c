/* Bits, hashes and division. */
#include <stdint.h>

static uint32_t stir(uint32_t x)
{
    x = (x ^ x >> 16) * 0x45d9f3bu;
    return x ^ x >> 13;
}

void hash_keys(int n, const uint32_t *restrict keys, uint32_t *restrict hashes)
{
    for (int i = 0; i < n; i++)
        hashes[i] = stir(stir(keys[i]) + i);
}

void row_checksums(int n, int m, const uint8_t *restrict bytes, uint32_t *restrict sums)
{
    for (int i = 0; i < n; i++) {
        uint32_t crc = ~0u;
        for (int j = 0; j < m; j++) {
            crc ^= bytes[i * m + j];
            for (int bit = 0; bit < 8; bit++)
                crc = crc >> 1 ^ (0xedb88320u & -(crc & 1));
        }
        sums[i] = crc;
    }
}

void powers(int n, int m, const uint32_t *restrict base, const uint32_t *restrict modulus, uint32_t *restrict out)
{
    for (int i = 0; i < n; i++) {
        uint32_t value = 1;
        for (int j = 0; j < m; j++)
            value = value * base[i] % (modulus[i] + 7);
        out[i] = value;
    }
}

void wide_products(int n, const uint32_t *restrict a, const uint32_t *restrict b, uint64_t *restrict out)
{
    for (int i = 0; i < n; i++)
        out[i] = ((uint64_t)a[i] * b[i] + ((uint64_t)a[i] << 33)) ^ b[i];
}
