/* 3D rendering: turns a mesh of triangles, projects it on the screen, and fills it in through a depth buffer. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { SIZE = 120, TRIANGLES = 1024, ONE = 256 };

typedef struct {
    int16_t x, y, z;
} vertex;

typedef struct {
    vertex corner[3];
} triangle;

/* A triangle on the screen, with its corners anticlockwise. */
typedef struct {
    uint8_t x[3], y[3], depth, shade;
} facet;

static triangle mesh[TRIANGLES];
static facet facets[TRIANGLES];
static uint8_t depths[SIZE][SIZE], frame[SIZE][SIZE];

static int least(int a, int b)
{
    return a < b ? a : b;
}

static int most(int a, int b)
{
    return a > b ? a : b;
}

/* Twice the area of a, b and c, which is negative if they go clockwise. */
static int area(int ax, int ay, int bx, int by, int cx, int cy)
{
    return (bx - ax) * (cy - ay) - (by - ay) * (cx - ax);
}

/* The mesh turns about the vertical, by an angle whose cosine and sine are in parts of ONE. */
static void render(int cosine, int sine)
{
    for (int t = 0; t < TRIANGLES; t++) {
        int x[3], y[3], depth = 0;
        for (int c = 0; c < 3; c++) {
            vertex v = mesh[t].corner[c];
            x[c] = most(0, least(SIZE - 1, SIZE / 2 + (v.x * cosine + v.z * sine) / ONE));
            y[c] = most(0, least(SIZE - 1, SIZE / 2 - v.y));
            depth += SIZE + (v.z * cosine - v.x * sine) / ONE;
        }
        int turned = area(x[0], y[0], x[1], y[1], x[2], y[2]) < 0;
        facets[t] = (facet){
            {x[0], turned ? x[2] : x[1], turned ? x[1] : x[2]},
            {y[0], turned ? y[2] : y[1], turned ? y[1] : y[2]},
            depth / 3,
            turned ? 64 + t % 64 : 192 + t % 64,
        };
    }

    for (int t = 0; t < TRIANGLES; t++) {
        facet f = facets[t];
        int left = least(f.x[0], least(f.x[1], f.x[2])), right = most(f.x[0], most(f.x[1], f.x[2]));
        int top = least(f.y[0], least(f.y[1], f.y[2])), bottom = most(f.y[0], most(f.y[1], f.y[2]));
        for (int y = top; y <= bottom; y++)
            for (int x = left; x <= right; x++) {
                int inside = area(f.x[0], f.y[0], f.x[1], f.y[1], x, y) >= 0 &&
                             area(f.x[1], f.y[1], f.x[2], f.y[2], x, y) >= 0 &&
                             area(f.x[2], f.y[2], f.x[0], f.y[0], x, y) >= 0;
                if (inside && f.depth < depths[y][x]) {
                    depths[y][x] = f.depth;
                    frame[y][x] = f.shade;
                }
            }
    }
}

static uint32_t seed = 1974;

/* From -reach to reach. */
static int around(int reach)
{
    seed = seed * 1664525u + 1013904223u;
    return (int)(seed >> 16) % (2 * reach + 1) - reach;
}

int main(void)
{
    for (int t = 0; t < TRIANGLES; t++) {
        int x = around(36), y = around(48), z = around(36);
        for (int c = 0; c < 3; c++) {
            mesh[t].corner[c].x = (int16_t)(x + around(10));
            mesh[t].corner[c].y = (int16_t)(y + around(10));
            mesh[t].corner[c].z = (int16_t)(z + around(10));
        }
    }
    memset(depths, 255, sizeof depths);

    render(222, 128);

    int covered = 0;
    uint32_t checksum = 0;
    for (int y = 0; y < SIZE; y++)
        for (int x = 0; x < SIZE; x++) {
            covered += frame[y][x] != 0;
            checksum = checksum * 31 + frame[y][x];
        }
    printf("%d of %d pixels covered\nchecksum %08x\n", covered, SIZE * SIZE, (unsigned)checksum);
    return 0;
}
