/* The C library and arithmetic, with inputs that the compiler cannot see. */
#include <codir.h>
#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* `formats` is `count` strings in a row. */
#pragma codir tp in(formats[0:size], values[0:n])
void print_reals(int size, int count, const char *formats, int n, const double *values, codir_slot done)
{
    for (char format[16]; count--; formats += strlen(format) + 1) {
        strcpy(format, formats);
        for (int i = 0; i < n; i++)
            printf(format, values[i]);
    }
    SIGNAL(done);
}

#pragma codir tp in(values[0:n])
void print_others(int n, const long long *values, codir_slot done)
{
    char text[8];
    for (int i = 0; i < n; i++) {
        long long v = values[i];
        int w = v;
        printf("%d %+i %5u|%-7x|%#X %#o %08d|% .4d|%.0d|%hhd %hu\n", w, w, w, w, w, w, w, w, w, w, w);
        printf("%lld %llu %#llx %*lld|%-*d|%zu %jd\n", v, v, v, 22, v, -4, w, (size_t)(w & 255), (intmax_t)v);
        printf("%d [%s] ", snprintf(text, sizeof text, "%lld", v), text);
        printf("%c%3c|%-3c|%.2s|%6.3s|%-6s|%%\n", 'a' + (w & 7), 'b', 'c', text, "abcdef", "xy");
    }
    printf("%200d|%p\n", n, (void *)0);
    fputs("one ", stdout), putchar('t'), fwrite("wo ", 1, 3, stdout), fprintf(stdout, "%s", "three"), puts("");
    SIGNAL(done);
}

#pragma codir tp in(a[0:n], b[0:n]) out(r[0:n * 20])
void integers(int n, const int32_t *a, const int32_t *b, int64_t *r, codir_slot done)
{
    for (int i = 0; i < n; i++) {
        int32_t x = a[i], y = b[i], safe = y == 0 || (y == -1 && x == INT32_MIN) ? 7 : y;
        uint32_t u = x, v = y;
        int64_t wide = (int64_t)((uint64_t)u << 31 | v);
        int64_t all[] = {u + v, u - v, (int64_t)x * y, (int64_t)((uint64_t)u * v), (int64_t)x * (int64_t)v,
                         x / safe, x % safe, u / (uint32_t)safe, u % (uint32_t)safe, u << (v & 31), u >> (v & 31),
                         x >> (v & 31), x < y, u < v, (x & y) ^ (x | 5), (int8_t)x + (uint16_t)y, wide / safe,
                         wide % safe, wide >> (v & 63), __builtin_popcount(u) + (char)y};
        memcpy(r + 20 * i, all, sizeof all);
    }
    SIGNAL(done);
}

#pragma codir tp in(a[0:n], b[0:n]) out(singles[0:n * 6], doubles[0:n * 6])
void reals(int n, const double *a, const double *b, float *singles, double *doubles, codir_slot done)
{
    for (int i = 0; i < n; i++) {
        double x = a[i], y = b[i];
        float s = x, t = y;
        memcpy(singles + 6 * i, (float[]){s + t, s - t, s * t, s / t, sqrtf(fabsf(s)), s * t + s}, 6 * sizeof s);
        memcpy(doubles + 6 * i, (double[]){x + y, x - y, x * y, x / y, sqrt(fabs(x)), x * y + x}, 6 * sizeof x);
    }
    SIGNAL(done);
}

/* Operations on floats that have one right answer. */
#pragma codir tp in(a[0:n], b[0:n], c[0:n]) out(reals[0:n * 16], whole[0:n * 8])
void singles(int n, const float *a, const float *b, const float *c, float *reals, int64_t *whole, codir_slot done)
{
    float (*volatile root)(float) = sqrtf;
    for (int i = 0; i < n; i++) {
        float x = a[i], y = b[i], z = c[i], small = fabsf(x) < 2e9f ? x : 0.5f;
        int32_t bits;
        memcpy(&bits, &x, sizeof bits);
        float some[] = {fmaf(x, y, z), fmaf(-x, y, -z), sqrtf(fabsf(x)), root(fabsf(y)), floorf(x), ceilf(x),
                        roundf(x), truncf(x), rintf(x), nearbyintf(x), copysignf(x, y), fmodf(x, 3), bits,
                        (uint32_t)bits, (int64_t)bits * 1000003, (double)x / 3};
        int64_t others[] = {(int32_t)small, (uint32_t)fabsf(small), (int64_t)(small * 1000), lrintf(small),
                            lroundf(small), x < y, x == z, isnormal(x) != 0};
        memcpy(reals + 16 * i, some, sizeof some);
        memcpy(whole + 8 * i, others, sizeof others);
    }
    SIGNAL(done);
}

#pragma codir tp out(r[0:24])
void functions(double x, double y, double *r, codir_slot done)
{
    double all[] = {sin(x), cos(x), tan(x), asin(x), acos(x), atan(y), atan2(x, y), sinh(y), cosh(y), tanh(x),
                    exp(y), log(y), log10(y), log1p(x), pow(y, x), cbrt(y), hypot(x, y), erf(x), lgamma(y),
                    fmod(y, x), floor(y) + lround(y), ldexp(x, 3), expf(x), powf(y, x)};
    SYNC_COPY(all, r, 24, done);
}

static int ascending(const void *a, const void *b) { return *(const char *)a - *(const char *)b; }

#pragma codir tp in(text[0:n])
void strings(int n, const char *text, codir_slot done)
{
    char copy[64] = "";
    strncat(strcpy(copy, text), "+tail", 3);
    printf("%s %zu %s %s %d %d\n", copy, strlen(copy), strchr(copy, 'o'), strstr(copy, "12"), strcmp(copy, text) > 0,
           memcmp(copy, text, n - 1));
    printf("%ld %c %zu\n", strtol(strpbrk(copy, "0123456789"), NULL, 10), toupper(copy[0]), strcspn(copy, " "));
    for (int shift = 1; shift <= 4; shift++) {
        memmove(copy + shift, copy, n), memset(copy, '.', shift), memmove(copy + 1, copy + 1 + shift % 3, 9);
        puts(copy);
    }
    qsort(copy, strlen(copy), 1, ascending);
    puts(copy);
    SIGNAL(done);
}

#pragma codir tp out(answers[0:4])
void queries(int *answers, codir_slot done)
{
    unsigned long long start = codir_nanoseconds();
    for (volatile int i = 0; i < 1000; i++)
        ;
    int all[] = {codir_cores(), codir_node(), codir_nodes(), codir_nanoseconds() > start};
    SYNC_COPY(all, answers, 4, done);
}
