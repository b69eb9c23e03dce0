/* What a program can ask about the machine. */
#include "runtime.h"

#include <time.h>

int codir_cores(void) { return codir_core_count; }
int codir_node(void) { return codir_own_place.node; }
int codir_nodes(void) { return codir_own_place.nodes; }

unsigned long long codir_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (unsigned long long)now.tv_sec * 1000000000 + (unsigned long long)now.tv_nsec;
}
