/* Optical flow, by Lucas and Kanade's method: how each pixel has moved from one frame to the next. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { WIDTH = 96, HEIGHT = 64, REACH = 2, MARGIN = REACH + 1 };

/* How the brightness changes across, down and in time, each eight times over. */
typedef struct {
    int16_t x, y, t;
} gradient;

/* Products of gradients, summed over a window. */
typedef struct {
    int32_t xx, xy, yy, xt, yt;
} tensor;

typedef struct {
    float x, y;
} velocity;

static uint8_t before[HEIGHT][WIDTH], after[HEIGHT][WIDTH];
static gradient gradients[HEIGHT][WIDTH];
static tensor tensors[HEIGHT][WIDTH];
static velocity flow[HEIGHT][WIDTH];

static void track(void)
{
    static const int smooth[3] = {1, 2, 1};

    for (int y = 1; y < HEIGHT - 1; y++)
        for (int x = 1; x < WIDTH - 1; x++) {
            int across = 0, down = 0;
            for (int i = -1; i <= 1; i++) {
                across += smooth[i + 1] * (before[y + i][x + 1] - before[y + i][x - 1]);
                down += smooth[i + 1] * (before[y + 1][x + i] - before[y - 1][x + i]);
            }
            gradients[y][x].x = (int16_t)across;
            gradients[y][x].y = (int16_t)down;
            gradients[y][x].t = (int16_t)(8 * (after[y][x] - before[y][x]));
        }

    for (int y = MARGIN; y < HEIGHT - MARGIN; y++)
        for (int x = MARGIN; x < WIDTH - MARGIN; x++) {
            tensor sum = {0, 0, 0, 0, 0};
            for (int i = -REACH; i <= REACH; i++)
                for (int j = -REACH; j <= REACH; j++) {
                    gradient g = gradients[y + i][x + j];
                    sum.xx += g.x * g.x;
                    sum.xy += g.x * g.y;
                    sum.yy += g.y * g.y;
                    sum.xt += g.x * g.t;
                    sum.yt += g.y * g.t;
                }
            tensors[y][x] = sum;
        }

    for (int y = MARGIN; y < HEIGHT - MARGIN; y++)
        for (int x = MARGIN; x < WIDTH - MARGIN; x++) {
            tensor s = tensors[y][x];
            float xx = s.xx, xy = s.xy, yy = s.yy, xt = s.xt, yt = s.yt;
            float determinant = xx * yy - xy * xy;
            flow[y][x].x = determinant > 0 ? (xy * yt - yy * xt) / determinant : 0;
            flow[y][x].y = determinant > 0 ? (xy * xt - xx * yt) / determinant : 0;
        }
}

enum { CELL = 8 };

static uint8_t heights[HEIGHT / CELL + 2][WIDTH / CELL + 2];

/* A smooth landscape, at a place that is given in quarters of a pixel. */
static uint8_t scene(int x, int y)
{
    int span = 4 * CELL, column = x / span, row = y / span, u = x % span, v = y % span;
    int upper = heights[row][column] * (span - u) + heights[row][column + 1] * u;
    int lower = heights[row + 1][column] * (span - u) + heights[row + 1][column + 1] * u;
    return (uint8_t)((upper * (span - v) + lower * v) / (span * span));
}

int main(void)
{
    uint32_t seed = 1981;
    for (int row = 0; row < HEIGHT / CELL + 2; row++)
        for (int column = 0; column < WIDTH / CELL + 2; column++) {
            seed = seed * 1664525u + 1013904223u;
            heights[row][column] = (uint8_t)(seed >> 24);
        }
    /* The scene moves half a pixel to the right, and a quarter down. */
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            before[y][x] = scene(4 * x + 2, 4 * y + 1);
            after[y][x] = scene(4 * x, 4 * y);
        }

    track();

    float across = 0, down = 0;
    uint32_t checksum = 0;
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            uint32_t bits[2];
            memcpy(bits, &flow[y][x], sizeof bits);
            checksum = (checksum * 31 + bits[0]) * 31 + bits[1];
            across += flow[y][x].x;
            down += flow[y][x].y;
        }
    int pixels = (HEIGHT - 2 * MARGIN) * (WIDTH - 2 * MARGIN);
    printf("mean flow %.3f across, %.3f down\n", across / pixels, down / pixels);
    printf("checksum %08x\n", (unsigned)checksum);
    return 0;
}
