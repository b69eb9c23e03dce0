/* Sobel's edge detector. Each of the window's three rows has a read port, and the nest is one pipeline. */
#include <codir.h>
#include <stdint.h>
#include <stdlib.h>

enum { W = 128, H = 96 };

static const int8_t slope[3][3] = {{-1, 0, 1}, {-2, 0, 2}, {-1, 0, 1}};

#pragma codir tp in(image[0:W * H]) out(edges[0:(W - 2) * (H - 2)]) on(accelerator)
void sobel(const uint8_t *image, uint8_t *edges, codir_slot done)
{
    for (int y = 0; y < H - 2; y++)
        for (int x = 0; x < W - 2; x++) {
            int across = 0, down = 0;
#pragma unroll
            for (int i = 0; i < 3; i++)
#pragma unroll
                for (int j = 0; j < 3; j++) {
                    across += slope[i][j] * image[(y + i) * W + x + j];
                    down += slope[j][i] * image[(y + i) * W + x + j];
                }
            int strength = abs(across) + abs(down);
            edges[y * (W - 2) + x] = strength > 255 ? 255 : strength;
        }
    SIGNAL(done);
}
