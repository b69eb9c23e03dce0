// run: early {"n": 40} -> {"marks": [1, 1]} tps=42
// run: neighbours {"n": 16} -> {"bytes": [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]} tps=17
// run: burst {"n": 100} -> {"firings": 100} tps=101
// run: many_families {"n": 60} -> {"sum": 360} tps=61
/* When frames and runs end, and what codelets see of each other's writes. */
#include <codir.h>

#pragma codir tp
void countdown(int n, int *mark, codir_slot done)
{
    if (n)
        countdown(n - 1, mark, done);
    else
        SYNC(1, mark, done);
}

/* `done` comes first, and the run still waits for the codelet that is running. */
#pragma codir tp out(marks[0:2])
void early(int n, int *marks, codir_slot done)
{
    #pragma codir cod id(start) dep(0, 0)
    {
        countdown(n, &marks[0], finish);
    }

    #pragma codir cod id(finish) dep(1, 0)
    {
        SIGNAL(late);
        SIGNAL(done);
    }

    #pragma codir cod id(late) dep(1, 0)
    {
        for (volatile int i = 0; i < 500; i++)
            ;
        marks[1] = marks[0];
    }
}

#pragma codir tp out(byte)
void set_byte(int value, unsigned char *byte, codir_slot done)
{
    SYNC(value, byte, done);
}

/* Codelets that write different bytes of one word of a frame. */
#pragma codir tp out(bytes[0:n])
void neighbours(int n, unsigned char *bytes, codir_slot done)
{
    unsigned char staged[16];

    #pragma codir cod id(start) dep(0, 0)
    {
        for (int i = 0; i < n; i++)
            set_byte(i, &staged[i], finish);
    }

    #pragma codir cod id(finish) dep(n, 0)
    {
        SYNC_COPY(staged, bytes, n, done);
    }
}

#pragma codir tp
void ping(codir_slot done)
{
    SIGNAL(done);
}

/* Signals that arrive during a firing count toward the next, and a codelet never overlaps itself. */
#pragma codir tp out(firings)
void burst(int n, int *firings, codir_slot done)
{
    volatile int count = 0;

    #pragma codir cod id(start) dep(0, 0)
    {
        for (int i = 0; i < n; i++)
            ping(tally);
    }

    #pragma codir cod id(tally) dep(1, 1)
    {
        int before = count;
        for (volatile int i = 0; i < 10; i++)
            ;
        if ((count = before + 1) == n)
            SYNC(count, firings, done);
    }
}

#pragma codir tp out(sum)
void family(int size, int *sum, codir_slot done)
{
    int parts[4];

    #pragma codir cod id(part) each(i, size) dep(0, 0)
    {
        SYNC(i, &parts[i], finish);
    }

    #pragma codir cod id(finish) dep(size, 0)
    {
        SYNC(parts[0] + parts[1] + parts[2] + parts[3], sum, done);
    }
}

/* Each instance has slots outside its frame, which go when it does. */
#pragma codir tp out(sum)
void many_families(int n, int *sum, codir_slot done)
{
    int sums[60];

    #pragma codir cod id(start) dep(0, 0)
    {
        for (int i = 0; i < n; i++)
            family(4, &sums[i], finish);
    }

    #pragma codir cod id(finish) dep(n, 0)
    {
        int total = 0;
        for (int i = 0; i < n; i++)
            total += sums[i];
        SYNC(total, sum, done);
    }
}
