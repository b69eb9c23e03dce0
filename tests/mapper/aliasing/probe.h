/* A probe is a kernel that also prints whether its two pointers are equal in this run. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PROBE(name)                                                                                \
    static void name(float *a, float *b)                                                           \
    {                                                                                              \
        printf("%s %d\n", #name, a == b);                                                          \
        for (int i = 0; i < 2; i++)                                                                \
            a[i] = b[i];                                                                           \
    }
