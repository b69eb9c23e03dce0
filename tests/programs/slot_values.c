// run: slots {"n": 4} -> {"result": [0, 1, 2, 3, 42, 9]} tps=6
/* Slots that are stored, chosen, passed to plain functions and sent with a ref. */
#include <codir.h>

typedef struct {
    codir_slot to;
    int *where;
} Reply;

static void answer(Reply reply, int value) { SYNC(value, reply.where, reply.to); }

#pragma codir tp
void worker(int value, Reply reply, codir_slot done)
{
    answer(reply, value);
    return SIGNAL(done);
}

#pragma codir tp node(1)
void remote(codir_ref ref, codir_slot arrived, codir_slot done)
{
    int value = 42;
    SEND(&value, ref, 1, arrived);
    SIGNAL((done));
}

#pragma codir tp out(result[0:6])
void slots(int n, int *result, codir_slot done)
{
    #pragma codir cod id(start) dep(0, 0)
    {
        codir_slot both[] = {even, odd};
        for (int i = 0; i < n; i++)
            worker(i, (Reply){both[i % 2], &result[i]}, i < 2 ? odd : even);
        remote(REF(&result[4]), finish, (EXPECT(finish, 1), finish));
        n > 0 ? SYNC(9, &result[5], finish) : (void)0;
    }

    #pragma codir cod id(even) dep(4, 0)
    {
        SIGNAL(finish);
    }

    #pragma codir cod id(odd) dep(4, 0)
    {
        SIGNAL(finish);
    }

    #pragma codir cod id(finish) dep(4, 0)
    {
        if (n)
            return SIGNAL(done);
        else
            return;
    }
}
