/* Counting the turns of OpenMP's loops, cutting them into pieces, and starting their reductions. */
#ifndef CODIR_OMP_LOOPS_H
#define CODIR_OMP_LOOPS_H

#include <codir_omp_tasks.h>
#include <codir_omp_teams.h>

/* For a loop that is entered. `distance` is its bound less its first value. */
CODIR_LIBRARY long codir_omp_trips(unsigned long long distance, long long step, int includes_bound)
{
    codir_require(step, "the step of an OpenMP loop is not zero");
    unsigned long long span = (step > 0 ? distance : -distance) - !includes_bound;
    unsigned long long more = span / (step > 0 ? (unsigned long long)step : -(unsigned long long)step);
    codir_require(more < __LONG_MAX__, "an OpenMP loop steps toward its bound, and its turns fit a `long`");
    return (long)more + 1;
}

/* How many pieces a loop should have, with `each` for every core unless a number of threads is asked for.
 * With 1, a CPU's cores keep their data from loop to loop. The FPGA steals cheaply, and nodes differ in speed. */
CODIR_LIBRARY __attribute__((no_sanitize("thread"))) long codir_omp_pieces(long clause, long each)
{
    long asked = codir_omp_asked(clause), nodes = codir_nodes();
    if (asked && (clause > 0 || codir_omp_chosen || nodes == 1))
        return asked > 1 ? asked * each : 1;
#ifdef __linux__
    if (nodes == 1)
        return each * codir_cores();
#endif
    return (each > 4 ? each : 4) * codir_cores() * nodes;
}

CODIR_LIBRARY long codir_omp_least(long a, long b) { return a < b ? a : b; }

/* Into how many parts to cut one loop of a nest. `wanted` becomes what is left for the loops inside. */
CODIR_LIBRARY long codir_omp_parts(long *wanted, long trips)
{
    long pieces = *wanted < 1 ? 1 : codir_omp_least(*wanted, CODIR_OMP_MOST_TASKS);
    long parts = codir_omp_least(pieces, trips);
    *wanted = parts ? pieces / parts : 1;
    return parts;
}

CODIR_LIBRARY long codir_omp_edge(long trips, long parts, long part)
{
    return part * (trips / parts) + codir_omp_least(part, trips % parts);
}

#define codir_omp_lowest(x)                                                                                    \
    _Generic((x), float: -__builtin_inff(), double: -__builtin_inf(), long double: -__builtin_infl(),          \
             default: (__typeof__(x))-1 > 0 ? 0 : -__LONG_LONG_MAX__ - 1 >> (64 - 8 * (sizeof(x) > 8 ? 8 : sizeof(x))))
#define codir_omp_highest(x)                                                                                   \
    _Generic((x), float: __builtin_inff(), double: __builtin_inf(), long double: __builtin_infl(),             \
             default: (__typeof__(x))-1 > 0 ? -1 : __LONG_LONG_MAX__ >> (64 - 8 * (sizeof(x) > 8 ? 8 : sizeof(x))))

#endif
