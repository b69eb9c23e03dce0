/* The Mandelbrot set at 4,092 points, with a histogram of the escape times and the length of its edge. */
#include "noise.h"
#include <stdio.h>

enum { WIDTH = 66, HEIGHT = 62, MOST_TURNS = 63 };

static int turns[HEIGHT][WIDTH], histogram[MOST_TURNS + 1];

static int draw(void)
{
    for (int row = 0; row < HEIGHT; row++)
        for (int column = 0; column < WIDTH; column++) {
            float c_re = column * (2.5f / WIDTH) - 2, c_im = row * (2.4f / HEIGHT) - 1.2f, re = 0, im = 0;
            int turn = 0;
            while (turn < MOST_TURNS && re * re + im * im <= 4) {
                float next = re * re - im * im + c_re;
                im = 2 * re * im + c_im;
                re = next;
                turn++;
            }
            turns[row][column] = turn;
        }
    for (int row = 0; row < HEIGHT; row++)
        for (int column = 0; column < WIDTH; column++)
            histogram[turns[row][column] & MOST_TURNS]++;
    int edge = 0;
    for (int row = 1; row < HEIGHT; row++)
        for (int column = 1; column < WIDTH; column++) {
            int inside = turns[row][column] == MOST_TURNS;
            edge += (inside != (turns[row - 1][column] == MOST_TURNS)) + (inside != (turns[row][column - 1] == MOST_TURNS));
        }
    return edge;
}

int main(void)
{
    int edge = draw();
    printf("%d points inside, and an edge of %d\nhistogram %08x\n", histogram[MOST_TURNS], edge,
        digest(histogram, sizeof histogram));
    return 0;
}
