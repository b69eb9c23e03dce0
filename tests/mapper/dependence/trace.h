/* Prints every access of a loop nest, with where in the nest it is made. */
#include <stdio.h>
#include <string.h>

enum { SPAN = 1 << 15 };
struct pair {
    int x, y;
};

static int pool[6][SPAN], site, turn[4], value[4];

static void note(char kind, const void *at, long bytes)
{
    for (long word = 0; word < bytes / 4; word++)
        printf("%c %ld %d %d %d %d %d %d %d %d %d\n", kind, (const int *)at - pool[0] + word, site, turn[0], turn[1],
               turn[2], turn[3], value[0], value[1], value[2], value[3]);
}

static void fill(unsigned seed)
{
    for (int array = 0; array < 6; array++)
        for (int k = SPAN / 2 - 512; k < SPAN / 2 + 512; k++) {
            seed = seed * 1664525u + 1013904223u;
            pool[array][k] = seed >> 30;
        }
}

#define MIDDLE(array) ((void *)&pool[array][SPAN / 2])
#define READ(place) ({ __auto_type at = &(place); note('r', at, sizeof *at); *at; })
#define WRITE(place, made) ({ __auto_type got = (made); __auto_type to = &(place); note('w', to, sizeof *to); *to = got; })
#define ADD(place, made) ({ __auto_type got = (made); __auto_type to = &(place); note('+', to, sizeof *to); *to += got; })
#define COPY(to, from, bytes) (note('r', from, bytes), note('w', to, bytes), memmove(to, from, bytes))
#define CLEAR(to, bytes) (note('w', to, bytes), memset(to, 0, bytes))
