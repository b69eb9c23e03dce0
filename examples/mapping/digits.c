/* Digit recognition: each 16 x 16 bitmap takes the label that most of its three nearest known ones have. */
#include <stdint.h>
#include <stdio.h>

enum { SIDE = 16, WORDS = SIDE * SIDE / 32, KNOWN = 500, UNKNOWN = 64, NEIGHBOURS = 3 };

typedef struct {
    uint32_t bits[WORDS];
} bitmap;

static bitmap known[KNOWN], unknown[UNKNOWN];
static uint8_t labels[KNOWN], guesses[UNKNOWN];

static int ones(uint32_t x)
{
    x -= x >> 1 & 0x55555555;
    x = (x & 0x33333333) + (x >> 2 & 0x33333333);
    x = (x + (x >> 4)) & 0x0f0f0f0f;
    x += x >> 8;
    x += x >> 16;
    return x & 0x3f;
}

static int difference(const bitmap *a, const bitmap *b)
{
    int count = 0;
    for (int w = 0; w < WORDS; w++)
        count += ones(a->bits[w] ^ b->bits[w]);
    return count;
}

static void recognise(void)
{
    for (int u = 0; u < UNKNOWN; u++) {
        /* The nearest so far, in order. */
        int distance[NEIGHBOURS], label[NEIGHBOURS];
        for (int n = 0; n < NEIGHBOURS; n++) {
            distance[n] = SIDE * SIDE + 1;
            label[n] = 0;
        }
        for (int k = 0; k < KNOWN; k++) {
            int d = difference(&unknown[u], &known[k]), l = labels[k];
            for (int n = 0; n < NEIGHBOURS; n++)
                if (d < distance[n]) {
                    int further = distance[n], its = label[n];
                    distance[n] = d;
                    label[n] = l;
                    d = further;
                    l = its;
                }
        }

        int best = 0, most = 0;
        for (int n = 0; n < NEIGHBOURS; n++) {
            int votes = 0;
            for (int m = 0; m < NEIGHBOURS; m++)
                votes += label[m] == label[n];
            if (votes > most) {
                most = votes;
                best = label[n];
            }
        }
        guesses[u] = (uint8_t)best;
    }
}

static uint32_t seed = 1998;

static int below(int limit)
{
    seed = seed * 1664525u + 1013904223u;
    return (int)(seed >> 16) % limit;
}

static void flip(bitmap *image, int x, int y)
{
    image->bits[(y * SIDE + x) / 32] ^= 1u << (y * SIDE + x) % 32;
}

/* A digit of seven strokes, a little out of place and with specks. */
static void scribble(bitmap *image, int digit)
{
    static const uint8_t lit[10] = {0x3f, 0x06, 0x5b, 0x4f, 0x66, 0x6d, 0x7d, 0x07, 0x7f, 0x6f};
    static const struct {
        int x, y, across;
    } strokes[7] = {{1, 0, 1}, {6, 1, 0}, {6, 7, 0}, {1, 12, 1}, {0, 7, 0}, {0, 1, 0}, {1, 6, 1}};
    int left = 3 + below(3), top = below(3);
    for (int s = 0; s < 7; s++)
        for (int i = 0; lit[digit] >> s & 1 && i < 5; i++)
            flip(image, left + strokes[s].x + i * strokes[s].across, top + strokes[s].y + i * !strokes[s].across);
    for (int speck = 0; speck < 6; speck++) {
        int x = below(SIDE);
        flip(image, x, below(SIDE));
    }
}

int main(void)
{
    for (int k = 0; k < KNOWN; k++) {
        labels[k] = (uint8_t)(k % 10);
        scribble(&known[k], labels[k]);
    }
    for (int u = 0; u < UNKNOWN; u++)
        scribble(&unknown[u], u % 10);

    recognise();

    int right = 0;
    uint32_t checksum = 0;
    for (int u = 0; u < UNKNOWN; u++) {
        right += guesses[u] == u % 10;
        checksum = checksum * 31 + guesses[u];
    }
    printf("%d of %d recognised\nchecksum %08x\n", right, UNKNOWN, (unsigned)checksum);
    return 0;
}
