/* Two procedures that invoke each other from different files. */
#pragma once
#include <codir.h>

enum { ANSWERS = 1 };

#pragma codir tp out(answer[0:ANSWERS])
void is_even(unsigned value, int *answer, codir_slot finished);

#pragma codir tp out(answer)
void is_odd(unsigned value, int *answer, codir_slot);

#pragma codir tp out(to)
static void put(int value, int *to, codir_slot done)
{
    SYNC(value, to, done);
}

int weight(void);
