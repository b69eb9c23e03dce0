// run: contend {"tasks": 12, "rounds": 10} -> {"result": [120, 120, 120, 4095, 120, 120, 120, 120, 120, 60]} tps=13
/* C11 atomics on globals and on a frame, under contention, with plain stores to the bytes beside them. */
#include <codir.h>
#include <stdatomic.h>

typedef struct {
    atomic_int added;
    _Alignas(4) atomic_uchar narrow;
    unsigned char beside;
    atomic_ushort half;
} Counters;

static atomic_int added, swapped;
static atomic_uint bits;
static atomic_ullong wide;
static atomic_flag lock = ATOMIC_FLAG_INIT;
static int guarded;

#pragma codir tp
void hammer(int me, int rounds, Counters *counters, codir_slot done)
{
    for (int i = 0; i < rounds; i++) {
        added++;
        counters->added += 2;
        atomic_fetch_sub(&counters->added, 1);
        counters->narrow++;
        counters->half++;
        for (int seen = swapped; !atomic_compare_exchange_weak(&swapped, &seen, seen + 1);)
            ;
        while (atomic_flag_test_and_set(&lock))
            ;
        guarded++;
        counters->beside++;
        atomic_flag_clear(&lock);
    }
    wide += 5ull << 30;
    atomic_fetch_or(&bits, 1u << me);
    SIGNAL(done);
}

#pragma codir tp out(result[0:10])
void contend(int tasks, int rounds, int *result, codir_slot done)
{
    Counters counters = {0};

    #pragma codir cod id(start) dep(0, 0)
    {
        for (int i = 0; i < tasks; i++)
            hammer(i, rounds, &counters, finish);
    }

    #pragma codir cod id(finish) dep(tasks, 0)
    {
        int totals[] = {added, swapped, guarded, bits, counters.added, counters.narrow, counters.half,
                        counters.beside, atomic_exchange(&added, 0) + added, wide >> 30};
        SYNC_COPY(totals, result, 10, done);
    }
}
