/* Threads that can be told apart, and what they do together. */
#include <omp.h>
#include <stdio.h>

static int total, owners[23];

static void orphan(int *values, int n)
{
    #pragma omp for schedule(dynamic) nowait
    for (int i = 0; i < n; i++)
        values[i] = i;
    #pragma omp barrier
    #pragma omp for reduction(+ : total)
    for (int i = 0; i < n; i++)
        total += values[n - 1 - i];
}

static int who(void) { return omp_get_thread_num(); }

static void atomics(void)
{
    int up = 0, down = 0, tickets = 0, mask = 0, last = 0, sum = 0;
    long long wide = 0;
    double real = 0;
    float scaled = 1;
    unsigned char small = 0;
    #pragma omp parallel for
    for (int i = 0; i < 100; i++) {
        int mine, now;
        #pragma omp atomic
        up++;
        #pragma omp atomic update
        down = down - i * 2;
        #pragma omp atomic
        wide += 1LL << 33;
        #pragma omp atomic seq_cst
        real = 0.25 + real;
        #pragma omp atomic
        scaled *= i % 20 ? 1 : 2;
        #pragma omp atomic
        small += 3;
        #pragma omp atomic
        mask |= 1 << i % 9;
        #pragma omp atomic capture
        mine = tickets++;
        #pragma omp atomic capture
        { sum += mine; now = sum; }
        #pragma omp atomic write
        last = now * 0 + 7;
        #pragma omp atomic read
        now = last;
        #pragma omp critical(named)
        total += now;
    }
    printf("%d %d %lld %g %g %d %d %d %d\n", up, down, wide, real, scaled, small, mask, sum, total);
}

int main(void)
{
    int values[30], seen[5] = {0}, once = 0, first = 10, sum = 0, last = 0, parts[3] = {0}, inner = 0, i, j;
    printf("%d %d %d\n", omp_get_thread_num(), omp_get_num_threads(), omp_in_parallel());
    #pragma omp parallel num_threads(5) firstprivate(first) reduction(+ : sum)
    {
        int me = who();
        first += me;
        seen[me] = first;
        #pragma omp barrier
        sum = seen[(me + 1) % omp_get_num_threads()] * me;
        #pragma omp single
        once += omp_in_parallel();
        #pragma omp for
        for (int k = 0; k < 13; k++)
            owners[k] = me;
        #pragma omp for schedule(static, 2) lastprivate(last)
        for (int k = 13; k < 23; k++)
            last = owners[k] = who();
        orphan(values, 30);
        #pragma omp sections
        {
            parts[0]++;
            #pragma omp section
            parts[1] += 2;
            #pragma omp section
            parts[2] += 3;
        }
        #pragma omp for collapse(2) schedule(guided, 2) lastprivate(i, j)
        for (i = 0; i < 4; i++)
            for (j = 10; j > 0; j -= 3) {
                #pragma omp critical
                once += i * j;
            }
        #pragma omp parallel num_threads(2)
        {
            #pragma omp atomic
            inner += omp_get_num_threads() + omp_get_level();
        }
        #pragma omp master
        once += 1000 + me;
    }
    for (int k = 0; k < 23; k++)
        printf("%d", owners[k]);
    printf(" %d %d %d %d %d %d %d %d %d\n", sum, once, first, total, last, parts[0] + parts[1] + parts[2], inner, i, j);
    orphan(values, 4);

    int counts[3] = {0}, locked = 0;
    omp_lock_t lock;
    omp_init_lock(&lock);
    omp_set_num_threads(3);
    #pragma omp parallel
    {
        if (who() == 0)
            omp_set_lock(&lock);
        #pragma omp barrier
        if (who() != 0)
            omp_set_lock(&lock);
        locked = 2 * locked + 1;
        omp_unset_lock(&lock);
        #pragma omp single
        for (int k = 0; k < 50; k++) {
            #pragma omp task
            counts[who()] += k;
        }
    }
    #pragma omp parallel for
    for (int k = 0; k < 9; k++)
        counts[omp_get_thread_num()] += k;
    #pragma omp parallel if(0)
    printf("%d %d %d %d\n", counts[0] + counts[1] + counts[2], locked, omp_get_max_threads(), omp_get_num_threads());
    atomics();
    #pragma omp target teams distribute parallel for thread_limit(2) num_teams(1) map(from : last)
    for (int k = 0; k < 1; k++)
        last = 10 * omp_get_num_threads() + omp_get_thread_limit();
    #pragma omp target teams num_teams(1) map(tofrom : last)
    {
        int own = 0;
        #pragma omp distribute
        for (int k = 0; k < 40; k++)
            own = own * 3 % 1001 + k;
        last += 100 * own;
    }
    #pragma omp target teams distribute num_teams(1) map(tofrom : last)
    for (int k = 0; k < 40; k++)
        last = last * 7 % 100003 + k;
    printf("%d\n", last);
}
