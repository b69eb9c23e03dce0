/* The order that `depend` gives. */
#include <stdio.h>

enum { N = 12, B = 3 };
static unsigned grid[N][N];

static void block(int top, int left)
{
    for (int i = top; i < top + B; i++)
        for (int j = left; j < left + B; j++)
            grid[i][j] = (i ? grid[i - 1][j] : 1) * 3 + (j ? grid[i][j - 1] : 2);
}

static void step(unsigned *value, int by)
{
    #pragma omp task depend(inout : value[0]) firstprivate(by)
    *value = *value * 7 + by;
}

int main(void)
{
    unsigned x = 1, y = 0, z = 0, seen[8], chain = 1, rows[4][8] = {{0}}, *flat = seen;
    #pragma omp parallel
    #pragma omp single
    {
        for (int i = 0; i < N; i += B)
            for (int j = 0; j < N; j += B) {
                #pragma omp task depend(in : grid[i ? i - B : 0][j], grid[i][j ? j - B : 0]) depend(out : grid[i][j])
                block(i, j);
            }
        for (int i = 0; i < 8; i++) {
            #pragma omp task depend(in : x) depend(out : seen[i])
            seen[i] = x;
            #pragma omp task depend(in : x) depend(mutexinoutset : y)
            y += x;
            #pragma omp task depend(inout : x) if(i % 3)
            x = x * 5 + i;
        }
        #pragma omp task depend(in : x, y) depend(out : z)
        z = x ^ y;
        #pragma omp taskwait depend(in : z)
        printf("%u\n", z);
        for (int i = 0; i < 2500; i++)
            step(&chain, i);
        #pragma omp taskwait
        for (int r = 0; r < 4; r++) {
            #pragma omp task depend(in : flat[0:8], rows[r ? r - 1 : 0][:]) depend(inout : rows[r][0:8])
            for (int k = 0; k < 8; k++)
                rows[r][k] = flat[k] + (r ? rows[r - 1][7 - k] : 0);
        }
    }
    printf("%u %u %u %u %u %u\n", grid[N - 1][N - 1], x, y, seen[7], chain, rows[3][2]);
}
