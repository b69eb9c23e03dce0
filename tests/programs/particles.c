// run: bounds {"n": 3, "cloud": [[[1, 2], 1], [[-3, 5], 2], [[4, -1], 3]]} -> {"area": 42.0, "mass": 6} tps=6
/* Structs by value and in sections, with anonymous members and bit-fields in a frame. */
#include <codir.h>
#include <math.h>

typedef struct { float x, y; } Vector;
typedef struct { Vector at; unsigned char mass; } Particle;
typedef struct {
    union {
        struct { Vector low, high; };
        float edges[4];
    };
    unsigned mass : 12, valid : 1;
} Box;

static Box unite(Box a, Box b)
{
    return (Box){.low = {fminf(a.low.x, b.low.x), fminf(a.low.y, b.low.y)},
                 .high = {fmaxf(a.high.x, b.high.x), fmaxf(a.high.y, b.high.y)},
                 .mass = a.mass + b.mass};
}

struct range { int from, to; };

#pragma codir tp in(cloud[r.from:r.to - r.from]) out(box)
void enclose(struct range r, const Particle *cloud, Box *box, codir_slot done)
{
    Box halves[2];
    struct range rest = r;

    #pragma codir cod id(divide) dep(0, 0)
    {
        if (r.to - r.from == 1) {
            const Particle p = cloud[r.from];
            SYNC(((Box){.low = p.at, .high = p.at, .mass = p.mass}), box, done);
        } else {
            rest.from = (r.from + r.to) / 2;
            enclose((struct range){r.from, rest.from}, cloud, halves, combine);
            enclose(rest, cloud, halves + 1, combine);
        }
    }

    #pragma codir cod id(combine) dep(2, 2)
    {
        SYNC(unite(halves[0], halves[1]), box, done);
    }
}

#pragma codir tp in(cloud[0:n]) out(area, mass)
void bounds(int n, const Particle cloud[n], double *area, int *mass, codir_slot done)
{
    Box box;
    struct { union { int count; float unused; }; } seen = {{0}};
    struct { unsigned on : 1; } flags = {0};

    #pragma codir cod id(start) dep(0, 0)
    {
        seen.count = 1;
        flags.on = 1;
        enclose((struct range){.to = n}, cloud, &box, report);
    }

    #pragma codir cod id(report) dep(1, 0)
    {
        *mass = box.mass * seen.count * flags.on;
        SYNC((box.edges[2] - box.edges[0]) * (box.high.y - box.low.y), area, done);
    }
}
