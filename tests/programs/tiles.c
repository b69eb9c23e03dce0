// run: transpose {"n": 4, "a": [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]} -> {"t": [0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15]} tps=5
/* Tiles as sections, with the pragmas made by macros. */
#include <codir.h>

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define CODELET(name, ...) PRAGMA(codir cod id(name) __VA_ARGS__)
#define TILE(p) p[0:SIDE:SIDE:stride]
#define FOR(i, n) for (int i = 0; i < (n); ++i)

static const int SIDE = 2;

#pragma codir tp on(accelerator) in(TILE(from)) out(TILE(to)) /* a comment */ id(flip_tile) // and another
static inline void flip(const float *from, float *to, int stride, codir_slot done)
{
    FOR(i, SIDE) FOR(j, SIDE) to[j * stride + i] = from[i * stride + j];
    SIGNAL(done);
}

PRAGMA(codir tp on(host) in(a[0:n * n]) out(t[0:n * n]))
void transpose(int n, const float *a, float *t, codir_slot done)
{
    const int across = n / SIDE, all = across * across;
    CODELET(tile, each(k, all) dep(0, 0)) {
        const int i = k / across * SIDE, j = k % across * SIDE;
        flip(&a[i * n + j], &t[j * n + i], n, end);
    }
    CODELET(end, dep(all, 0)) { SIGNAL(done); };
}
