/* Counts leaves, slowly until a file `gate` is in the node's folder. Each node that works signs in there. */
#include <codir.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static void dawdle(void)
{
    char name[32];
    if (access("gate", F_OK) == 0)
        return;
    snprintf(name, sizeof name, "worked.%d", (int)getppid());
    close(open(name, O_WRONLY | O_CREAT, 0600));
    usleep(10000);
}

#pragma codir tp out(leaves)
void gated(int depth, int *leaves, codir_slot done)
{
    int left, right;

    #pragma codir cod id(split) dep(0, 0)
    {
        if (depth == 0) {
            dawdle();
            SYNC(1, leaves, done);
        } else {
            gated(depth - 1, &left, add);
            gated(depth - 1, &right, add);
        }
    }

    #pragma codir cod id(add) dep(2, 2)
    {
        SYNC(left + right, leaves, done);
    }
}
