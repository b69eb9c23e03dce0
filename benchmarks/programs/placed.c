/* Invokes that go to another node and back, one after another. */
#include <codir.h>

#pragma codir tp node(to) inout(data[0:words])
void visit(int to, int words, int *data, codir_slot done)
{
    data[0] += codir_node();
    SIGNAL(done);
}

#pragma codir tp inout(data[0:words])
void placed(int to, int times, int words, int *data, codir_slot done)
{
    #pragma codir cod id(next) dep(0, 1)
    {
        if (times-- > 0)
            visit(to, words, data, next);
        else
            SIGNAL(done);
    }
}
