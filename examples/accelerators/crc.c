/* The CRC-32 of zlib and Ethernet. The eight steps for a byte unroll into a few gates. */
#include <codir.h>
#include <stdint.h>

enum { BYTES = 16384 };

#pragma codir tp in(data[0:BYTES]) out(sum) on(accelerator)
void crc(const uint8_t *data, uint32_t *sum, codir_slot done)
{
    uint32_t state = ~0u;
    for (int i = 0; i < BYTES; i++) {
        state ^= data[i];
#pragma unroll
        for (int bit = 0; bit < 8; bit++)
            state = state >> 1 ^ (state & 1 ? 0xEDB88320u : 0);
    }
    SYNC(~state, sum, done);
}
