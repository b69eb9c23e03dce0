/* Its name is one that the glue would use. Its pointers are to structs, and to rows of both kinds. */
#include <codir.h>

struct body {
    char tag;
    long id;
    double mass;
};

#pragma codir tp on(cores) inout(bodies[1:n - 1]) in(fixed[0:n], rows[0:n]) out(total)
void call(int n, struct body *bodies, const double (*fixed)[3], const double (*rows)[n], long long *total,
    _Bool negate, codir_slot done)
{
    long long sum = 1LL << 40;
    for (int i = 1; i < n; i++) {
        bodies[i].mass += fixed[i][2] * rows[i][n - 1];
        sum += bodies[i].id-- + bodies[i].tag;
    }
    SYNC(negate ? -sum : sum, total, done);
}
