/* Programs that show which process they run in, and what it keeps. */
#include <codir.h>
#include <stdio.h>
#include <unistd.h>

#pragma codir tp out(pid, cores)
void identify(int *pid, int *cores, codir_slot done)
{
    *pid = getpid();
    *cores = codir_cores();
    printf("node %d of %d\n", codir_node(), codir_nodes());
    SIGNAL(done);
}

static int runs;

#pragma codir tp out(count)
void count_runs(int *count, codir_slot done)
{
    SYNC(++runs, count, done);
}

/* It says on standard error which process it is. */
#pragma codir tp
void endless(codir_slot done)
{
    #pragma codir cod id(spin) dep(0, 0)
    {
        printf("spinning");
        fprintf(stderr, "%d\n", getpid());
        for (volatile int go = 1; go;) {
        }
        SIGNAL(done);
    }
}

#pragma codir tp
void nap(int milliseconds, codir_slot done)
{
    printf("%d", usleep(1000 * milliseconds));
    SIGNAL(done);
}

#pragma codir tp
void print_lines(int n, codir_slot done)
{
    for (int i = 0; i < n; i++)
        printf("%d\n", i);
    SIGNAL(done);
}

#pragma codir tp out(value)
void after_done(int *value, codir_slot done)
{
    SIGNAL(done);
    usleep(20000);
    *value = 1;
}
