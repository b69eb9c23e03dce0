/* Prints, and then fails or never ends if it is told to. */
#include <assert.h>
#include <codir.h>
#include <stdio.h>

#pragma codir tp on(cores)
void act(int how, codir_slot done)
{
    printf("kernel %d\n", how);
    assert(how != 1);
    for (volatile int spinning = how == 2; spinning;) {
    }
    SIGNAL(done);
}
