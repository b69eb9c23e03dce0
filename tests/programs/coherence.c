// run: rewrite {"readers": 8} -> {"seen": [0, 1, 2, 3, 4, 5, 13]} tps=57
/* Every core caches a word, and then one kind of write changes it. Nobody may go on to read the old value. */
#include <codir.h>

enum { KINDS = 6, MOST_READERS = 16 };

/* It has a cache line to itself, so that no other store drops it. */
static struct {
    _Alignas(64) volatile int word;
} line;

static void write_by(int kind)
{
    int expected = line.word;
    switch (kind) {
    case 0: line.word = 1; break;
    case 1: *(volatile char *)&line.word = 2; break;
    case 2: __atomic_fetch_add(&line.word, 1, __ATOMIC_RELAXED); break;
    case 3: __atomic_exchange_n(&line.word, 4, __ATOMIC_RELAXED); break;
    case 4: __atomic_compare_exchange_n(&line.word, &expected, 5, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED); break;
    case 5: __atomic_fetch_or(&line.word, 8, __ATOMIC_RELAXED); break;
    }
}

/* It takes long enough that the readers spread over the cores. */
#pragma codir tp
void read_word(int *value, codir_slot done)
{
    int sum = 0;
    for (int i = 0; i < 64; i++)
        sum += line.word;
    SYNC(sum % 64 ? -1 : sum / 64, value, done);
}

#pragma codir tp out(seen[0:KINDS + 1])
void rewrite(int readers, int *seen, codir_slot done)
{
    int values[MOST_READERS], round = 0;

    #pragma codir cod id(step) dep(0, readers)
    {
        if (round > 0) {
            seen[round - 1] = values[0];
            for (int i = 1; i < readers; i++)
                if (values[i] != values[0])
                    seen[round - 1] = -1;
            if (round > KINDS) {
                SIGNAL(done);
                return;
            }
            write_by(round - 1);
        }
        round++;
        for (int i = 0; i < readers; i++)
            read_word(&values[i], step);
    }
}
