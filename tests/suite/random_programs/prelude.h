/* What every random program uses. reference.py has the same functions in Python. */
#include <assert.h>
#include <codir.h>
#include <math.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define SHARED static __attribute__((noinline, unused))
#define PARAMETERS uint32_t x, int fuel, Span span, Tally *tally, uint32_t *out, codir_slot done

typedef uint16_t __attribute__((may_alias)) Half;
typedef uint32_t __attribute__((may_alias)) Word;

typedef struct {
    uint8_t *at;
    int size;
} Span;

typedef struct {
    atomic_uint sum, bits;
} Tally;

static inline uint32_t mix(uint32_t a, uint32_t b)
{
    uint32_t product = (a ^ b << 7 ^ b >> 25) * 0x9E3779B1u + b;
    return product ^ product >> 15;
}

static inline uint32_t float_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline uint32_t double_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return mix(bits, bits >> 32);
}

SHARED Span part(Span span, int index, int parts)
{
    int first = span.size * index / parts;
    return (Span){span.at + first, span.size * (index + 1) / parts - first};
}

/* The size of the access at an offset. It decides the instructions, and never a result. */
static inline int step(Span span, int offset, int widest)
{
    while (widest > span.size - offset || (uintptr_t)(span.at + offset) & (widest - 1))
        widest /= 2;
    return widest;
}

static inline uint32_t load(const uint8_t *at, int size)
{
    return size == 4 ? *(const Word *)at : size == 2 ? *(const Half *)at : *at;
}

SHARED uint32_t digest(Span span, int widest)
{
    uint32_t sum = 0;
    for (int i = 0, size; i < span.size; i += size) {
        size = step(span, i, widest);
        uint32_t bytes = load(span.at + i, size);
        for (int k = 0; k < size; k++, bytes >>= 8)
            sum = sum * 33 + (bytes & 255);
    }
    return sum;
}

/* Repeats the key's bytes over a span. With `blend` they are XORed in; without it nothing is read. */
SHARED Span paint(Span span, uint32_t key, int widest, int blend)
{
    for (int i = 0, size; i < span.size; i += size) {
        size = step(span, i, widest);
        uint32_t bytes = key ^ (blend ? load(span.at + i, size) : 0);
        if (size == 4)
            *(Word *)(span.at + i) = bytes;
        else if (size == 2)
            *(Half *)(span.at + i) = bytes;
        else
            span.at[i] = bytes;
        key = size == 4 ? key : key >> 8 * size | key << (32 - 8 * size);
    }
    return span;
}

/* One task's turn at a span that others had before it. */
SHARED uint32_t touch(Span span, uint32_t x, int widest)
{
    x = mix(x, digest(span, widest));
    paint(span, x, widest, 1);
    return x;
}

SHARED void *allocate(int size)
{
    void *block = malloc(size);
    assert(block);
    return block;
}

static inline void add_by_exchange(atomic_uint *word, uint32_t value)
{
    for (unsigned seen = *word; !atomic_compare_exchange_weak(word, &seen, seen + value);)
        ;
}

/* Each of `hops` further instances touches the span. The last copies three words to the box. */
#pragma codir tp
static void courier(uint32_t x, int hops, Span span, uint32_t *box, codir_slot arrived, codir_slot done)
{
    x = touch(span, x, 1 << hops % 3);
    if (hops) {
        courier(x, hops - 1, span, box, arrived, done);
    } else {
        uint32_t letter[] = {x, ~x, x * 3};
        SYNC_COPY(letter, box, 3, arrived);
        memset(letter, 0, sizeof letter);
        SIGNAL(done);
    }
}

/* Sends its own slot to `theirs`, and then touches the span whenever that is signalled. */
#pragma codir tp
static void partner(uint32_t x, int turns, Span span, codir_slot *address, codir_slot theirs, codir_slot done)
{
    #pragma codir cod id(greet) dep(0, 0)
    {
        SYNC(mine, address, theirs);
    }

    #pragma codir cod id(mine) dep(1, 1)
    {
        x = touch(span, x, 1 << turns % 3);
        if (--turns)
            SIGNAL(theirs);
        else
            SIGNAL(done);
    }
}

#pragma codir tp
static void make_block(uint32_t x, Span *block, codir_slot done)
{
    int size = 1 + x % 40;
    SYNC(paint((Span){allocate(size), size}, x, 4, 0), block, done);
}

#pragma codir tp
static void free_block(uint32_t x, Span block, uint32_t *out, codir_slot done)
{
    x = touch(block, x, 2);
    free(block.at);
    SYNC(x, out, done);
}
