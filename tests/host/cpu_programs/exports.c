/* Invokes that wait in a queue behind a codelet that sleeps, so that a test can export them. */
#include <codir.h>
#include <stdio.h>
#include <unistd.h>

#pragma codir tp out(square)
void square_of(int i, int *square, codir_slot done)
{
    SYNC(i * i, square, done);
}

/* A pointer without a section keeps it where it is. */
#pragma codir tp
void pinned(int *where, codir_slot done)
{
    SYNC(1, where, done);
}

/* `spread` goes on when the file at `path` exists. */
#pragma codir tp in(path[0:length]) out(squares[0:n])
void squares(int n, int length, const char *path, int *squares, codir_slot done)
{
    int marks[3];

    #pragma codir cod id(spread) dep(0, 0)
    {
        printf("spread");
        for (int i = 0; i < 3; i++)
            pinned(&marks[i], join);
        for (int i = 0; i < n; i++)
            square_of(i, &squares[i], join);
        while (access(path, F_OK) != 0)
            usleep(1000);
    }
    #pragma codir cod id(join) dep(n + 3, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp in(value)
void reader(const int *value, codir_slot done)
{
    SIGNAL(done);
}

#pragma codir tp
void null_section(codir_slot done)
{
    #pragma codir cod id(go) dep(0, 0)
    {
        reader(NULL, join);
        for (;;)
            pause();
    }
    #pragma codir cod id(join) dep(1, 0)
    {
        SIGNAL(done);
    }
}
