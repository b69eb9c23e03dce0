// run: ring {"steps": 3, "cells": [1, 0, 0, 0, 0, 0]} -> {"cells": [7, 6, 3, 2, 3, 6]} tps=4
/* Long-lived parts swap halos through refs and slots that they first send to their parent. */
#include <codir.h>

enum { PARTS = 3, WIDTH = 2 };

typedef struct {
    codir_ref left[2], right[2];
    codir_slot arrived[2];
} Port;

typedef struct {
    Port port;
    codir_ref neighbours;
    codir_slot introduced;
} Card;

#pragma codir tp node(rank) inout(cells[0:WIDTH])
void part(int rank, int steps, int *cells, codir_ref desk, codir_slot registered, codir_slot done)
{
    int left[2], right[2], step = 0;
    Port neighbours[2];
    Card card = {
        {{REF(&left[0]), REF(&left[1])}, {REF(&right[0]), REF(&right[1])}, {halos[0], halos[1]}},
        REF(neighbours),
        introduced,
    };

    #pragma codir cod id(hello) dep(0, 0)
    {
        SEND(&card, desk, 1, registered);
    }

    #pragma codir cod id(introduced) dep(1, 0)
    {
        SIGNAL(share);
    }

    #pragma codir cod id(share) dep(1, 1)
    {
        const int phase = step % 2;
        SEND(&cells[0], neighbours[0].right[phase], 1, neighbours[0].arrived[phase]);
        SEND(&cells[WIDTH - 1], neighbours[1].left[phase], 1, neighbours[1].arrived[phase]);
        SIGNAL(halos[phase]);
    }

    #pragma codir cod id(halos) each(phase, 2) dep(3, 3)
    {
        const int both = cells[0] + cells[1];
        cells[0] = left[phase] + both;
        cells[1] = both + right[phase];
        if (++step == steps)
            SIGNAL(done);
        else
            SIGNAL(share);
    }
}

#pragma codir tp inout(cells[0:PARTS * WIDTH])
void ring(int steps, int *cells, codir_slot done)
{
    Card cards[PARTS];

    #pragma codir cod id(start) each(p, PARTS) dep(0, 0)
    {
        part(p, steps, cells + p * WIDTH, REF(cards + p), introduce, finish);
    }

    #pragma codir cod id(introduce) dep(PARTS, 0)
    {
        for (int p = 0; p < PARTS; p++) {
            Port pair[] = {cards[(p + PARTS - 1) % PARTS].port, cards[(p + 1) % PARTS].port};
            SEND(pair, cards[p].neighbours, 2, cards[p].introduced);
        }
    }

    #pragma codir cod id(finish) dep(PARTS, 0)
    {
        SIGNAL(done);
    }
}
