/* Ways of writing C that a kernel's call or text must allow for. */
#include <stdio.h>

int atoi(const char *);

static int a[64];

static void show(int line)
{
    unsigned hash = 0;
    for (int i = 0; i < 64; i++) /* stays */
        hash = hash * 31 + a[i];
    printf("%d %u\n", line, hash);
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 20, free = 1, malloc = 2, counts[4] = {0};
    register int i, sum = 0;

    for (int *p = a + 1; p < a + n; p++) /* moves */
        *p = (p - a) * 7;
    show(__LINE__);
    for (int *p = &a[1]; p != &a[n]; ++p) /* stays */
        *p += p[-1];
    for (i = 0; i < n; i++) /* moves */
        sum += a[i];
    for (int k = 0; k < n; k++) /* moves */
        counts[a[k] & 3] += free + malloc;
    show(__LINE__);
    printf("%d %d %d\n", i, sum, counts[1]);
}
