/* A library that stands in for a kernel that refuses membarrier, the runtime's only use of syscall(). */
int puts(const char *);

long syscall(long number, ...)
{
    puts("refused");
    return -1;
}
