/* The biased lock that guards a worker's queue and the counts of its frames.
 *
 * While the lock is biased, its worker takes it with plain stores (codir_enter). Any other thread is a
 * visitor: it takes the spin lock `locked`, spoils the worker's key, and waits until the worker has seen
 * that. From then on the worker takes the spin lock too, until visits stop and it restores its key. */
#include "runtime.h"

#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    /* About what a membarrier costs. A worker that takes longer to answer is in a long codelet. */
    ANSWER_NANOSECONDS = 2000,
    /* So many operations under the spin lock cost about as much as one more revocation. */
    CALM_OPERATIONS = 128,
    SPINS = 200,
    YIELDS = 50,
};

bool codir_can_bias;

void codir_prepare_bias(void)
{
    codir_can_bias = syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0
        && syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
}

/* Pairs with the compiler-only fences of the inlined paths. Without membarrier they are never taken. */
void codir_fence_all(void)
{
    atomic_thread_fence(memory_order_seq_cst);
    /* Once registered, it fails only while the kernel is short of memory. */
    while (codir_can_bias && syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0)
        sched_yield();
}

/* With more workers than cores, the thread that is waited for may need this core. */
static void back_off(int *attempts)
{
    if (*attempts < SPINS)
        relax();
    else if (*attempts < SPINS + YIELDS)
        sched_yield();
    else
        nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
    *attempts += *attempts < SPINS + YIELDS;
}

static bool is_unbiased(const codir_worker *worker)
{
    return __atomic_load_n(&worker->unbiased, __ATOMIC_ACQUIRE);
}

/* Only this worker restores its key, so having seen it spoilt once, it stays off the inlined paths. */
static void answer_visitor(void)
{
    if (__atomic_load_n(&codir_self.key, __ATOMIC_ACQUIRE) == CODIR_NO_KEY && !CODIR_PEEK(codir_self.unbiased))
        CODIR_PUBLISH(codir_self.unbiased, 1);
}

static void spoil_key(codir_worker *worker)
{
    CODIR_POKE(worker->fence, UINTPTR_MAX);
    CODIR_PUBLISH(worker->key, CODIR_NO_KEY);
}

static void take_spin_lock(codir_worker *worker)
{
    for (int attempts = 0;; back_off(&attempts)) {
        answer_visitor();
        if (!CODIR_PEEK(worker->locked) && !__atomic_exchange_n(&worker->locked, 1, __ATOMIC_ACQUIRE))
            return;
    }
}

static void revoke_bias(codir_worker *worker)
{
    spoil_key(worker);
    for (uint64_t until = codir_nanoseconds() + ANSWER_NANOSECONDS; codir_nanoseconds() < until; relax()) {
        answer_visitor();
        if (is_unbiased(worker))
            return;
    }
    /* After this, either the worker's `inside` is visible here, or its next codir_enter sees the key. */
    codir_fence_all();
    for (int attempts = 0; __atomic_load_n(&worker->inside, __ATOMIC_ACQUIRE) && !is_unbiased(worker);)
        back_off(&attempts);
    CODIR_POKE(worker->unbiased, 1);
}

/* A thread holds one lock at a time, so it first leaves its own, which an inlined path may have entered. */
void codir_lock(codir_worker *worker)
{
    codir_leave();
    take_spin_lock(worker);
    if (worker == &codir_self)
        return;
    if (!is_unbiased(worker))
        revoke_bias(worker);
    worker->calm = 0;
}

void codir_unlock(codir_worker *worker)
{
    if (worker == &codir_self && codir_can_bias && ++worker->calm >= CALM_OPERATIONS) {
        worker->calm = 0;
        if (!codir_is_benched()) {
            CODIR_POKE(worker->unbiased, 0);
            CODIR_POKE(worker->key, (unsigned)worker->name);
        }
    }
    if (worker == &codir_self && CODIR_PEEK(worker->key) != CODIR_NO_KEY)
        CODIR_POKE(worker->fence, (uintptr_t)worker->oldest);
    CODIR_PUBLISH(worker->locked, 0);
}

/* An idle worker would not answer visitors, who would each need a membarrier. */
void codir_give_up_bias(void)
{
    spoil_key(&codir_self);
    answer_visitor();
}

/* Makes a worker return to its scheduler when its task ends. */
void codir_interrupt(codir_worker *worker)
{
    take_spin_lock(worker);
    spoil_key(worker);
    CODIR_PUBLISH(worker->locked, 0);
}
