/* Programs that depend on how the software scheduler works. They call its mutex and barrier directly. */
#include <codir.h>
#include <stdatomic.h>
#include <stdint.h>

#ifdef __riscv
void lock(uint32_t *mutex) __asm__("codir_mutex_lock");
void unlock(uint32_t *mutex) __asm__("codir_mutex_unlock");
void meet(uint32_t barrier[2], unsigned parties) __asm__("codir_barrier_wait");
#else /* a program is checked for the host when it is loaded */
void lock(uint32_t *mutex), unlock(uint32_t *mutex), meet(uint32_t barrier[2], unsigned parties);
#endif

/* Words for a mutex, a barrier and a count. */
typedef struct {
    uint32_t mutex, barrier[2];
    volatile int count;
} Table;

static Table in_global_memory;

/* In each round every party adds one, slowly. Between the two barriers, all must see the same count. */
#pragma codir tp out(count, surprises[0:parties])
void rounds(int parties, int n, int on_chip, int *count, int *surprises, codir_slot done)
{
    Table in_frame = {0};
    Table *table = on_chip ? &in_frame : &in_global_memory;

    #pragma codir cod id(party) each(i, parties) dep(0, 0)
    {
        for (int round = 1; round <= n; round++) {
            lock(&table->mutex);
            int seen = table->count;
            for (volatile int pause = (round * 7 + i * 3) % 11; pause; pause--)
                ;
            table->count = seen + 1;
            unlock(&table->mutex);
            meet(table->barrier, parties);
            surprises[i] += table->count != round * parties;
            meet(table->barrier, parties);
        }
        SIGNAL(finish);
    }

    #pragma codir cod id(finish) dep(parties, 0)
    { SYNC(table->count, count, done); }
}

#pragma codir tp
void nothing(codir_slot done)
{
    SIGNAL(done);
}

/* `wait` never lets go of its core, so others must run its invokes, count their signals, and fire `join`. */
#pragma codir tp
void stubborn(int n, codir_slot done)
{
    atomic_int joined = 0;

    #pragma codir cod id(wait) dep(0, 0)
    {
        for (int i = 0; i < n; i++)
            nothing(join);
        SIGNAL(queued);
        while (atomic_load(&joined) < 2)
            ;
        SIGNAL(done);
    }

    #pragma codir cod id(join) dep(n, 0)
    { atomic_fetch_add(&joined, 1); }

    #pragma codir cod id(queued) dep(1, 0)
    { atomic_fetch_add(&joined, 1); }
}

/* Gives the address of each frame of a recursion. The callee is the last act, so no thief sees it. */
#pragma codir tp
void descend(int n, uint32_t *places, codir_slot done)
{
    int here;

    #pragma codir cod id(down) dep(0, 0)
    {
        *places = (uintptr_t)&here;
        if (n > 1)
            descend(n - 1, places + 1, up);
        else
            SIGNAL(up);
    }

    #pragma codir cod id(up) dep(1, 0)
    { SIGNAL(done); }
}

#pragma codir tp out(places[0:n])
void frames(int n, uint32_t *places, codir_slot done)
{
    descend(n, places, done);
}

/* One deep recursion after another, each on a core that has not had one. */
#pragma codir tp out(places[0:n])
void relay(int n, int legs, uint32_t *places, codir_slot done)
{
    atomic_int finished = 0;

    #pragma codir cod id(leg) each(i, legs) dep(0, 0)
    {
        while (atomic_load(&finished) < i)
            ;
        descend(n, places, after[i]);
    }

    #pragma codir cod id(after) each(i, legs) dep(1, 0)
    {
        if (atomic_fetch_add(&finished, 1) == legs - 1)
            SIGNAL(done);
    }
}

#pragma codir tp
void signal_to(uint32_t address, codir_slot done)
{
    SIGNAL((codir_slot)(uintptr_t)address);
    SIGNAL(done);
}

#pragma codir tp
void count_too_high(codir_slot done)
{
    #pragma codir cod id(raise) dep(0, 0)
    {
        for (int i = 0; i < 8; i++)
            EXPECT(never, 1 << 27);
    }

    #pragma codir cod id(never) dep(1, 0)
    { SIGNAL(done); }
}
