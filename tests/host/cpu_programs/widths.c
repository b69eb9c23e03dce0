/* What differs between x86 and ARM: the width of `long`, the layout of structs, division, and vector units. */
#include <codir.h>

typedef struct {
    char tag;
    long weight;
    double scale;
} Item;

/* It answers with its `long`'s width, and sends each item back doubled. */
#pragma codir tp node(where) in(items[0:2]) out(bits)
void twice(int where, const Item *items, codir_ref to, codir_slot arrived, int *bits, codir_slot done)
{
    Item doubled[2];
    for (int i = 0; i < 2; i++)
        doubled[i] = (Item){items[i].tag + 1, items[i].weight * 2, items[i].scale * 2};
    SEND(doubled, to, 2, arrived);
    SYNC(8 * sizeof(long), bits, done);
}

#pragma codir tp out(sum, bits[0:2])
void there_and_back(long long weight, double *sum, int *bits, codir_slot done)
{
    Item items[] = {{1, weight, 0.25}, {-7, -10, 1.5}}, back[2];

    #pragma codir cod id(ask) dep(0, 0)
    {
        bits[0] = 8 * sizeof(long);
        twice(1, items, REF(back), finish, bits + 1, finish);
    }

    #pragma codir cod id(finish) dep(2, 0)
    {
        SYNC(back[0].tag + back[0].weight * back[0].scale + back[1].tag + back[1].weight * back[1].scale, sum, done);
    }
}

#pragma codir tp out(rest)
void wide_remainder(long long a, long long b, long long *rest, codir_slot done)
{
    SYNC(a % b, rest, done);
}

typedef float Four __attribute__((vector_size(16)));

#pragma codir tp in(a[0:4], b[0:4]) out(products[0:4])
void multiply_four(const float *a, const float *b, float *products, codir_slot done)
{
    Four x, y;
    __builtin_memcpy(&x, a, sizeof x);
    __builtin_memcpy(&y, b, sizeof y);
    x *= y;
    __builtin_memcpy(products, &x, sizeof x);
    SIGNAL(done);
}

#pragma codir tp out(bytes[0:n])
void fill(long long n, char *bytes, codir_slot done)
{
    __builtin_memset(bytes, 1, n);
    SIGNAL(done);
}
