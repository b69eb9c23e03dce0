/* The worker threads: running tasks, stealing, sleeping, and standing aside for other runs. */
#include "runtime.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/mman.h>

enum {
    NESTING_BYTES = MB, /* of the stack, for the callers of a nested codelet */
    STACK_BYTES = NESTING_BYTES + (sizeof(void *) == 8 ? 64 * MB : 8 * MB),
    GUARD_BYTES = MB,
    MOST_STOLEN = 256,
    /* How long an idle worker looks for tasks before it sleeps, and how long between looks. Each look takes
     * a cache line away from every busy worker. */
    SEARCH_NANOSECONDS = 100000,
    LOOK_NANOSECONDS = 200,
    /* How much longer it looks between runs. Waking it would take a good part of a short run that follows. */
    LINGER_NANOSECONDS = 200000,
    /* A steal that yields less work than this has cost its victim more than it saved. */
    WORTHWHILE_NANOSECONDS = 500,
    MOST_PATIENCE_NANOSECONDS = 64000,
};

static codir_worker shelf;
codir_worker *codir_workers[1 + MAX_WORKERS] = {&shelf};
atomic_int codir_worker_count = 1;

static atomic_int sleepers;
static sem_t wake_ups, started;

/* Workers numbered above the run's share sit on the bench. */
static atomic_int share;
static pthread_mutex_t bench_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t share_grew = PTHREAD_COND_INITIALIZER;

static void open_worker(codir_worker *worker, int name)
{
    worker->name = (unsigned long)name;
    worker->key = CODIR_NO_KEY;
    worker->unbiased = 1;
    codir_open_queue(worker);
    codir_open_offers(worker);
}

/* The main thread signals and invokes as a worker does, but owns no frame and shelves what it enables. */
void codir_open_shelf(void)
{
    sem_init(&wake_ups, 0, 0);
    sem_init(&started, 0, 0);
    open_worker(&shelf, CODIR_FIRST_KEY);
    open_worker(&codir_self, CODIR_FIRST_KEY + MAX_WORKERS + 1);
}

bool codir_is_benched(void)
{
    return (int)codir_self.name - CODIR_FIRST_KEY > atomic_load_explicit(&share, memory_order_relaxed);
}

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0) {
    }
}

static bool claim_sleeper(void)
{
    int count = sleepers;
    while (count > 0)
        if (atomic_compare_exchange_weak(&sleepers, &count, count - 1))
            return true;
    return false;
}

void codir_wake_one(void)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (claim_sleeper())
        sem_post(&wake_ups);
}

static void sleep_until_pushed(void)
{
    sleepers++;
    atomic_thread_fence(memory_order_seq_cst);
    if (codir_is_active()) {
        EACH_WORKER(index) {
            CODIR_POKE(codir_workers[index]->alarm, NULL);
            CODIR_POKE(codir_workers[index]->offer_alarm, NULL);
        }
        codir_fence_all();
        EACH_WORKER(index)
            if (!codir_looks_empty(codir_workers[index]) && claim_sleeper())
                return;
    }
    wait_for(&wake_ups);
}

static void sit_on_bench(void)
{
    pthread_mutex_lock(&bench_mutex);
    while (codir_is_benched())
        pthread_cond_wait(&share_grew, &bench_mutex);
    pthread_mutex_unlock(&bench_mutex);
}

void codir_shelve_all(void)
{
    codir_head *entries[MOST_STOLEN];
    for (;;) {
        codir_lock(&codir_self);
        size_t count = codir_take_oldest(&codir_self, entries, MOST_STOLEN);
        codir_unlock(&codir_self);
        if (count == 0)
            return;
        codir_add_activity(count);
        codir_lock(&shelf);
        codir_append(&shelf, entries, count);
        codir_unlock(&shelf);
    }
}

/* Returns a task to run and queues any others that came with it. If it succeeds, this worker is active. */
static codir_head *steal(codir_worker *victim)
{
    codir_head *entries[MOST_STOLEN];
    if (codir_looks_empty(victim) || !codir_join_run())
        return NULL;
    codir_lock(victim);
    size_t queued = codir_take_oldest(victim, entries, MOST_STOLEN);
    size_t count = queued ? queued : codir_take_offers(victim, entries, MOST_STOLEN);
    codir_unlock(victim);
    if (count == 0) {
        codir_drop_activity(1);
        return NULL;
    }
    if (victim == &shelf)
        codir_drop_activity(count);
    for (size_t index = 0; index < queued; index++)
        if (entries[index]->kind == CODIR_FRAME)
            codir_adopt(entries[index]->size_class);
    for (size_t index = 0; index + 1 < count; index++)
        codir_push(entries[index]);
    return entries[count - 1];
}

static void idle_for(uint64_t nanoseconds)
{
    uint64_t until = codir_nanoseconds() + nanoseconds;
    /* A worker with a task may be waiting for this core. */
    sched_yield();
    while (codir_nanoseconds() < until)
        for (int spin = 0; spin < 8; spin++)
            relax();
}

static codir_head *search(uint64_t patience, unsigned *seed)
{
    uint64_t until = codir_nanoseconds() + SEARCH_NANOSECONDS;
    while (!codir_is_benched()) {
        codir_head *entry = steal(&shelf);
        if (!entry && patience)
            idle_for(patience);
        *seed = *seed * 1664525 + 1013904223;
        EACH_WORKER(index)
            if (!entry)
                entry = steal(codir_workers[((*seed >> 16) + (unsigned)index) % (unsigned)count_]);
        if (entry || codir_nanoseconds() > until + (codir_is_active() || codir_is_guest ? 0 : LINGER_NANOSECONDS))
            return entry;
        idle_for(LOOK_NANOSECONDS);
    }
    return NULL;
}

/* Answering an alarm wakes one sleeper and disarms it. That sleeper owes the others a watch on the queues:
 * it sets the alarms again if it goes back to sleep, and otherwise wakes the next. */
static codir_head *find_task(uint64_t patience, unsigned *seed)
{
    for (bool on_watch = false;; on_watch = true, patience = 0) {
        codir_head *entry = search(patience, seed);
        bool benched = codir_is_benched();
        if (on_watch && (entry || benched))
            codir_wake_one();
        if (entry)
            return entry;
        if (benched)
            sit_on_bench();
        else
            sleep_until_pushed();
    }
}

static codir_head *take_newest(void)
{
    codir_head *entry = codir_self.successor;
    if (entry) {
        codir_self.successor = NULL;
        if (!codir_is_benched())
            return entry;
        codir_push(entry);
    }
    if (codir_enter() != CODIR_NO_KEY) {
        entry = codir_pop();
        codir_leave();
    } else {
        codir_lock(&codir_self);
        entry = codir_is_benched() ? NULL : codir_pop();
        codir_unlock(&codir_self);
    }
    return entry;
}

static void run_tasks(codir_head *entry)
{
    do
        codir_announce(entry->task)(entry);
    while ((entry = take_newest()));
    CODIR_POKE(codir_self.running, NULL);
    codir_return_holds();
    if (!codir_looks_empty(&codir_self)) {
        codir_shelve_all();
        codir_wake_one();
    }
    codir_give_up_bias();
    if (share == 0)
        codir_send_event((struct message){.kind = EVENT_BENCHED}, "", "");
}

static void *work(void *stack_guard)
{
    int number = codir_worker_count;
    unsigned seed = (unsigned)number;
    codir_watch_thread(stack_guard, GUARD_BYTES, STACK_BYTES);
    open_worker(&codir_self, CODIR_FIRST_KEY + number);
    codir_self.stack_mark = (char *)stack_guard + GUARD_BYTES + STACK_BYTES - NESTING_BYTES;
    codir_workers[number] = &codir_self;
    codir_worker_count = number + 1;
    sem_post(&started);

    for (uint64_t patience = 0;;) {
        codir_head *entry = find_task(patience, &seed);
        uint64_t begun = codir_nanoseconds();
        run_tasks(entry);
        if (codir_nanoseconds() - begun > WORTHWHILE_NANOSECONDS)
            patience = 0;
        else if (patience < MOST_PATIENCE_NANOSECONDS)
            patience = patience ? 2 * patience : LOOK_NANOSECONDS;
        codir_drop_activity(1);
    }
    return NULL;
}

static void start_worker(void)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK;
    char *guard = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_NONE, flags, -1, 0);
    pthread_attr_t attributes;
    pthread_t thread;
    if (guard == MAP_FAILED || mprotect(guard + GUARD_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE) != 0
        || pthread_attr_init(&attributes) != 0
        || pthread_attr_setstack(&attributes, guard + GUARD_BYTES, STACK_BYTES) != 0
        || pthread_create(&thread, &attributes, work, guard) != 0)
        codir_refused(FAULT_STACK_OVERFLOW, STACK_BYTES);
    pthread_attr_destroy(&attributes);
    wait_for(&started);
}

/* Threads start when they are first needed. One that loses its place leaves when its task ends. */
void codir_share(int workers)
{
    int before = atomic_exchange(&share, workers);
    while (codir_worker_count <= workers)
        start_worker();
    for (int number = workers + 1; number <= before; number++)
        codir_interrupt(codir_workers[number]);
    pthread_mutex_lock(&bench_mutex);
    pthread_cond_broadcast(&share_grew);
    pthread_mutex_unlock(&bench_mutex);
}
