#include <codir.h>

#pragma codir tp
void empty(codir_slot done)
{
    SIGNAL(done);
}
