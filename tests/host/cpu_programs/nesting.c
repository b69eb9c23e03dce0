/* Procedures that fork and join in every shape that nests, and that go wrong when `mistake` says so. */
#include <codir.h>

enum { NONE, SILENT_LEAF, SILENT_JOIN, TOO_FEW, TOO_MANY, DONE_TWICE, BAD_LEAF, BAD_JOIN };

typedef struct {
    unsigned seed;
    short depth;
    char mistake;
} Place;

static unsigned mix(unsigned x)
{
    x = (x ^ x >> 16) * 0x45D9F3Bu;
    return x ^ x >> 15;
}

static Place below(Place p, int i) { return (Place){mix(p.seed + i + 1), p.depth - 1, p.mistake}; }

#pragma codir tp out(sum)
void leaf(const Place p, unsigned *sum, codir_slot done)
{
    if (p.mistake == SILENT_LEAF)
        return;
    if (p.mistake == BAD_LEAF)
        *(volatile int *)0 = 0;
    SYNC_COPY(&p.seed, sum, 1, done);
    if (p.mistake == DONE_TWICE)
        SIGNAL(done);
}

#pragma codir tp out(sum)
void pass(unsigned value, unsigned *sum, codir_slot done) { leaf((Place){value, 0, NONE}, sum, done); }

#pragma codir tp out(sum)
void bush(Place p, unsigned *sum, codir_slot done)
{
    unsigned parts[4];
    int count = p.depth ? 1 + p.seed % 4 : 0;

    #pragma codir cod id(grow) dep(0, 0)
    {
        if (!count) {
            leaf(p, sum, done);
            return;
        }
        for (int i = 0; i < count; i++) {
            EXPECT(gather, 1);
            if (i == 3)
                pass(below(p, i).seed, &parts[i], gather);
            else
                bush(below(p, i), &parts[i], gather);
        }
        if (p.mistake != TOO_FEW || p.depth > 1)
            SIGNAL(gather);
        if (p.mistake == TOO_MANY && p.depth == 1)
            SIGNAL(gather);
    }

    #pragma codir cod id(gather) dep(1, 0)
    {
        unsigned total = p.seed;
        for (int i = 0; i < count; i++)
            total += parts[i];
        if (p.mistake == BAD_JOIN)
            *(volatile int *)0 = 0;
        if (p.mistake != SILENT_JOIN)
            pass(total, sum, done);
    }
}

#pragma codir tp out(sum)
void bushes(unsigned seed, int depth, int mistake, unsigned *sum, codir_slot done)
{
    bush((Place){seed, depth, mistake}, sum, done);
}

/* Deeper than calls nest, with an offer at every level, and `width` of them at the last. */
#pragma codir tp out(sum)
void comb(int depth, int width, unsigned *cells, unsigned *sum, codir_slot done)
{
    unsigned tooth = 0, rest = 0;

    #pragma codir cod id(descend) dep(0, 0)
    {
        if (depth) {
            pass(depth, &tooth, add);
            comb(depth - 1, width, cells, &rest, add);
            return;
        }
        for (int i = 0; i < width; i++)
            pass(i, &cells[i], add);
    }

    #pragma codir cod id(add) dep(depth ? 2 : width, 0)
    {
        for (int i = 0; !depth && i < width; i++)
            rest += cells[i];
        SYNC(tooth + rest, sum, done);
    }
}

/* Two of these codelets' stacks would not fit one worker's. */
#pragma codir tp out(sum)
void bulky(int depth, int *sum, codir_slot done)
{
    int inner = 0;
    unsigned one;

    #pragma codir cod id(fill) dep(0, 0)
    {
        volatile char room[40 << 20];
        room[depth] = 1;
        pass(1, &one, add);
        if (depth)
            bulky(depth - room[depth], &inner, add);
        else
            SIGNAL(add);
    }

    #pragma codir cod id(add) dep(2, 2)
    {
        SYNC(inner + one, sum, done);
    }
}

/* The second child cannot end until another worker has run the first. */
#pragma codir tp
void meet(int role, _Atomic int *flag, codir_slot done)
{
    _Atomic int own = 0;

    #pragma codir cod id(both) dep(0, 0)
    {
        if (role) {
            while (role == 2 && !*flag) {
            }
            *flag = 1;
            SIGNAL(done);
            return;
        }
        meet(1, &own, met);
        meet(2, &own, met);
    }

    #pragma codir cod id(met) dep(2, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp
void meeting(codir_slot done) { meet(0, 0, done); }
