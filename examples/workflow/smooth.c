/* The kernels of smooth.toml, for an n by n picture. `blur` does what `across` and then `down` do. */
#include <codir.h>

static int wrapped(int i, int n)
{
    return i < 0 ? n - 1 : i < n ? i : 0;
}

#pragma codir tp out(picture[0:n * n])
void pattern(int n, int *picture, codir_slot done)
{
    #pragma codir cod id(fill) dep(0, 0)
    {
        for (int i = 0; i < n * n; i++)
            picture[i] = i % 251 * 37 % 256;
        SIGNAL(done);
    }
}

#pragma codir tp in(from[0:n * n]) out(to[0:n * n])
void blur(int n, const int *from, int *to, codir_slot done)
{
    #pragma codir cod id(window) dep(0, 0)
    {
        for (int y = 0; y < n; y++)
            for (int x = 0; x < n; x++) {
                int sum = 0;
                for (int j = -1; j <= 1; j++)
                    for (int i = -1; i <= 1; i++)
                        sum += from[wrapped(y + j, n) * n + wrapped(x + i, n)];
                to[y * n + x] = sum / 9;
            }
        SIGNAL(done);
    }
}

#pragma codir tp in(from[0:n * n]) out(to[0:n * n])
void across(int n, const int *from, int *to, codir_slot done)
{
    #pragma codir cod id(rows) dep(0, 0)
    {
        for (int y = 0; y < n * n; y += n)
            for (int x = 0; x < n; x++)
                to[y + x] = from[y + wrapped(x - 1, n)] + from[y + x] + from[y + wrapped(x + 1, n)];
        SIGNAL(done);
    }
}

#pragma codir tp in(from[0:n * n]) out(to[0:n * n])
void down(int n, const int *from, int *to, codir_slot done)
{
    #pragma codir cod id(columns) dep(0, 0)
    {
        for (int y = 0; y < n; y++) {
            const int *above = from + wrapped(y - 1, n) * n, *below = from + wrapped(y + 1, n) * n;
            for (int x = 0; x < n; x++)
                to[y * n + x] = (above[x] + from[y * n + x] + below[x]) / 9;
        }
        SIGNAL(done);
    }
}

#pragma codir tp in(picture[0:n * n]) out(contrast, rough)
void judge(int n, int limit, const int *picture, int *contrast, int *rough, codir_slot done)
{
    #pragma codir cod id(range) dep(0, 0)
    {
        int low = 255, high = 0;
        for (int i = 0; i < n * n; i++) {
            low = picture[i] < low ? picture[i] : low;
            high = picture[i] > high ? picture[i] : high;
        }
        *contrast = high - low;
        *rough = high - low > limit;
        SIGNAL(done);
    }
}
