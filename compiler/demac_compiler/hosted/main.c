/* The entry of a host program that has no kernels. */
#include <codir.h>
#include <codir_host.h>

#pragma codir tp on(host) in(argv[0:bytes]) out(status, tallies[0:0])
void main(const char *argv, int bytes, int *status, unsigned long long *tallies, codir_slot done)
{
    codir_host_resume(argv, bytes, status, tallies, 0);
    SIGNAL(done);
}
