#include <codir.h>

void fill(int count, int *cells, codir_slot done)
{
    #pragma codir cod id(cell) each(i, count) dep(0, 0)
    {
        SYNC(i * i, &cells[i], full);
    }

    #pragma codir cod id(full) dep(count, 0)
    {
        SIGNAL(done);
    }
}
