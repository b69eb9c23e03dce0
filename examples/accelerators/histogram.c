/* Counts bytes. Two in a row may be equal, which only the run can tell, and still one takes a cycle. */
#include <codir.h>
#include <stdint.h>

enum { BYTES = 16384 };

#pragma codir tp in(data[0:BYTES]) out(counts[0:256]) on(accelerator)
void histogram(const uint8_t *data, uint32_t *counts, codir_slot done)
{
    for (int value = 0; value < 256; value++)
        counts[value] = 0;
    for (int i = 0; i < BYTES; i++)
        counts[data[i]]++;
    SIGNAL(done);
}
