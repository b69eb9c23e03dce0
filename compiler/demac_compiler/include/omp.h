/* The calls of OpenMP that demac has. docs/openmp.md lists them. */
#ifndef CODIR_OMP_PUBLIC_H
#define CODIR_OMP_PUBLIC_H

#include <codir_omp_teams.h>

typedef codir_omp_lock omp_lock_t;

CODIR_LIBRARY int omp_get_thread_num(void) { return codir_omp_current ? codir_omp_current->number : 0; }
CODIR_LIBRARY int omp_get_num_threads(void) { return codir_omp_here()->size; }
CODIR_LIBRARY int omp_get_level(void) { return codir_omp_here()->level; }
CODIR_LIBRARY int omp_get_active_level(void) { return codir_omp_here()->is_active; }
CODIR_LIBRARY int omp_in_parallel(void) { return codir_omp_here()->is_active; }
CODIR_LIBRARY int omp_in_final(void) { return codir_omp_current && codir_omp_current->is_final; }

CODIR_LIBRARY int omp_get_team_size(int level)
{
    const codir_omp_thread *thread = codir_omp_ancestor(level);
    return thread ? thread->team->size : level ? -1 : 1;
}

CODIR_LIBRARY int omp_get_ancestor_thread_num(int level)
{
    const codir_omp_thread *thread = codir_omp_ancestor(level);
    return thread ? thread->number : level ? -1 : 0;
}

CODIR_LIBRARY int omp_get_max_threads(void) { return codir_omp_threads(0); }
CODIR_LIBRARY int omp_get_num_procs(void) { return codir_cores(); }
CODIR_LIBRARY int omp_get_thread_limit(void) { return codir_omp_here()->limit; }

CODIR_LIBRARY void omp_set_num_threads(int count)
{
    *(omp_get_level() ? &codir_omp_current->chosen : &codir_omp_chosen) = count > 0 ? count : 1;
}

/* OpenMP lets these be fixed: a team has the size that it asks for, and one inside another has one thread. */
CODIR_LIBRARY void omp_set_dynamic(int on) { (void)on; }
CODIR_LIBRARY int omp_get_dynamic(void) { return 0; }
CODIR_LIBRARY void omp_set_nested(int on) { (void)on; }
CODIR_LIBRARY int omp_get_nested(void) { return 0; }
CODIR_LIBRARY void omp_set_max_active_levels(int levels) { (void)levels; }
CODIR_LIBRARY int omp_get_max_active_levels(void) { return 1; }
CODIR_LIBRARY int omp_get_max_task_priority(void) { return 0; }
CODIR_LIBRARY int omp_get_cancellation(void) { return 0; }

/* A program sees one memory, as it does where OpenMP has no device. */
CODIR_LIBRARY int omp_get_num_devices(void) { return 0; }
CODIR_LIBRARY void omp_set_default_device(int device) { (void)device; }
CODIR_LIBRARY int omp_get_default_device(void) { return 0; }
CODIR_LIBRARY int omp_get_initial_device(void) { return 0; }
CODIR_LIBRARY int omp_get_device_num(void) { return 0; }
CODIR_LIBRARY int omp_is_initial_device(void) { return 1; }
CODIR_LIBRARY int omp_get_num_teams(void) { return 1; }
CODIR_LIBRARY int omp_get_team_num(void) { return 0; }

CODIR_LIBRARY double omp_get_wtime(void) { return (double)codir_nanoseconds() / 1e9; }
CODIR_LIBRARY double omp_get_wtick(void) { return 1e-9; }

CODIR_LIBRARY void omp_init_lock(omp_lock_t *lock) { *lock = (omp_lock_t){0, 0, 0, 0}; }
CODIR_LIBRARY void omp_destroy_lock(omp_lock_t *lock) { (void)lock; }
CODIR_LIBRARY int omp_test_lock(omp_lock_t *lock) { return codir_omp_try_lock(lock, 0); }
CODIR_LIBRARY void omp_unset_lock(omp_lock_t *lock) { codir_omp_unlock(lock); }

/* Only for code that cannot wait. Elsewhere the compiler makes the call a wait. */
CODIR_LIBRARY void omp_set_lock(omp_lock_t *lock)
{
    for (unsigned tries = 0; !omp_test_lock(lock);)
        codir_omp_pause(&tries);
}

#endif
