/* OpenMP's usual functions, for reading a program whose pragmas are ignored. The host's library defines them. */
#ifndef DEMAC_OMP_H
#define DEMAC_OMP_H

#ifdef __cplusplus
extern "C" {
#endif

typedef struct { int state; } omp_lock_t;
typedef struct { void *state[2]; } omp_nest_lock_t;
typedef enum { omp_sched_static = 1, omp_sched_dynamic, omp_sched_guided, omp_sched_auto } omp_sched_t;

double omp_get_wtime(void), omp_get_wtick(void);
int omp_get_thread_num(void), omp_get_num_threads(void), omp_get_max_threads(void), omp_get_num_procs(void);
int omp_get_thread_limit(void), omp_get_level(void), omp_get_active_level(void), omp_get_max_active_levels(void);
int omp_get_dynamic(void), omp_get_nested(void), omp_in_parallel(void), omp_in_final(void);
int omp_get_num_teams(void), omp_get_team_num(void), omp_get_team_size(int), omp_get_ancestor_thread_num(int);
int omp_get_num_devices(void), omp_get_default_device(void), omp_get_initial_device(void), omp_is_initial_device(void);
void omp_set_num_threads(int), omp_set_dynamic(int), omp_set_nested(int), omp_set_max_active_levels(int);
void omp_set_default_device(int), omp_set_schedule(omp_sched_t, int), omp_get_schedule(omp_sched_t *, int *);
void omp_init_lock(omp_lock_t *), omp_destroy_lock(omp_lock_t *), omp_set_lock(omp_lock_t *), omp_unset_lock(omp_lock_t *);
void omp_init_nest_lock(omp_nest_lock_t *), omp_destroy_nest_lock(omp_nest_lock_t *);
void omp_set_nest_lock(omp_nest_lock_t *), omp_unset_nest_lock(omp_nest_lock_t *);
int omp_test_lock(omp_lock_t *), omp_test_nest_lock(omp_nest_lock_t *);

#ifdef __cplusplus
}
#endif

#endif
