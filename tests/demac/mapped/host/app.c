/* Host code whose first argument picks what it does. */
#include "demac_kernels.h"

#include <assert.h>
#include <errno.h>
#include <fenv.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "twice.h"

/* The runtime calls the C library's functions of these names, and the kernels have the others. */
int recvmsg = 1, sendmsg = 2, sem_post = 3, scale = 4, act = 5;

static __thread int mine;
static jmp_buf landing;

static void farewell(void) { printf("atexit %g\n", twice(4)); }
__attribute__((destructor)) static void last(void) { printf("%s", mine == -1 ? "destructor\n" : ""); }

static int descend(int depth) { return depth ? descend(depth - 1) + (int)twice(depth) : 0; }
static int bottomless(volatile char *above) { return bottomless((char[4096]){*above}) + *above; }

static void compute(void)
{
    int n = 3;
    struct { char tag; long id; double mass; } bodies[3] = {{1, 10, 0.5}, {2, -20, 1.5}, {3, 30, 2.5}};
    double fixed[3][3] = {{0, 0, 1}, {0, 0, 2}, {0, 0, 3}}, rows[3][3] = {{0, 0, 4}, {0, 0, 5}, {0, 0, 6}};
    float a[6] = {1, 2, 3, 4, 5, 6}, b[6] = {0};
    long long total;
    demac_scale(a, b, 5, FACTOR);
    demac_call(n, bodies, fixed, rows, &total, 1);
    printf("%g %g %g\n", b[0], b[4], b[5]);
    demac_act(0);
    printf("%g %g %g %ld %lld\n", bodies[0].mass, bodies[1].mass, bodies[2].mass, bodies[1].id, total);
}

/* So many parts keep a second worker busy, and then either may resume the host code. */
static void keep_state(void)
{
    static float a[400], b[400];
    int lost = 0, *place = &mine;
    fesetround(FE_UPWARD);
    for (int turn = 1; turn <= 2000; turn++) {
        errno = mine = turn;
        demac_scale(a, b, 400, 1);
        lost += errno != turn || *local_address() != turn || place != &mine || fegetround() != FE_UPWARD;
    }
    if (!setjmp(landing))
        twice(1), longjmp(landing, 1);
    printf("%d lost, %d, %d\n", lost, descend(10), recvmsg + sendmsg + sem_post + scale + act);
}

int *local_address(void) { return &mine; }

int main(int count, char **words)
{
    const char *what = count > 1 ? words[1] : "compute";
    long long total;
    float number, same[3] = {1, 2, 3};
    if (!strcmp(what, "compute"))
        compute();
    if (!strcmp(what, "state"))
        keep_state();
    if (!strcmp(what, "echo") && scanf("%f", &number) == 1) {
        fprintf(stderr, "%s [%s]\n", words[0], words[2]);
        printf("%g\n", twice(number));
        return 7;
    }
    if (!strcmp(what, "exit"))
        mine = -1, atexit(farewell), twice(1), exit(42);
    if (!strcmp(what, "overlap"))
        demac_scale(same, same + 1, 2, 2), printf("%g\n", same[2]);
    if (!strcmp(what, "negative"))
        demac_call(0, same, same, same, &total, 0), printf("%lld\n", total);
    if (!strcmp(what, "act"))
        puts("host"), demac_act(atoi(words[2]));
    if (!strcmp(what, "calls"))
        for (puts("host");;)
            twice(1);
    if (!strcmp(what, "spin"))
        for (puts("host");;) {
        }
    if (!strcmp(what, "null"))
        twice(1), *(volatile int *)0 = 1;
    if (!strcmp(what, "stack"))
        twice(1), bottomless("");
    if (!strcmp(what, "fork"))
        fork() ? wait(NULL) : twice(1);
    assert(strcmp(what, "assert"));
    return 0;
}
