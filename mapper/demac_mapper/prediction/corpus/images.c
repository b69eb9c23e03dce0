/* Filters of pictures and sounds. */
#include <stdint.h>

void box_blur(int n, int m, const uint8_t *restrict in, uint8_t *restrict out)
{
    for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < m - 1; x++) {
            int sum = 0;
            for (int i = -1; i <= 1; i++)
                for (int j = -1; j <= 1; j++)
                    sum += in[(y + i) * m + x + j];
            out[y * m + x] = sum / 9;
        }
}

void grey(int n, const uint8_t *restrict colour, uint8_t *restrict out)
{
    for (int i = 0; i < n; i++)
        out[i] = (77 * colour[3 * i] + 150 * colour[3 * i + 1] + 29 * colour[3 * i + 2]) >> 8;
}

void threshold(int n, int m, const uint8_t *restrict in, uint8_t *restrict out)
{
    for (int y = 0; y < n; y++)
        for (int x = 0; x < m; x++) {
            if (in[y * m + x] > 127)
                out[y * m + x] = 255 - (in[y * m + x] >> 3);
            else
                out[y * m + x] = 0;
        }
}

void echo(int n, int m, const int16_t *restrict sound, const int16_t *restrict taps, int *restrict out)
{
    for (int i = 0; i < n; i++) {
        int sum = 0;
        for (int j = 0; j < m; j++)
            sum += sound[i + j] * taps[j];
        out[i] = sum >> 4;
    }
}
