// run: shadowing {"n": 5} -> {"result": [105, 7, 12, 3, 5, 9, 4, 1000]} tps=1
/* Locals, members, labels, typedefs and globals that share a name with a slot or a frame variable. */
#include <codir.h>
#include <stddef.h>

static const int x = 100, last = 1000;
typedef char y;
struct pair {
    int x, last, done;
};

static int outer_last(void) { return last; }

#pragma codir tp out(result[0:8])
void shadowing(int n, int *result, codir_slot done)
{
    int before = x + n;
    int x = 1, y = 2;
    struct pair p = {.x = 3, .last = 4, .done = 5};

    #pragma codir cod id(first) dep(0, 0)
    {
        result[0] = before;
        {
            int x = 7, last = 5;
            result[1] = x;
            for (int n = 0; n < 1; n++)
                result[2] = x + last + n;
        }
        x += y;
        goto x;
        x = -1;
    x:
        result[3] = x;
        {
            int done = p.done;
            result[4] = done;
        }
        {
            typedef int last;
            last y = p.last + n;
            result[5] = y;
        }
        SIGNAL(last);
    }

    #pragma codir cod id(last) dep(1, 0)
    {
        result[6] = offsetof(struct pair, last);
        SYNC(outer_last(), &result[7], done);
    }
}
