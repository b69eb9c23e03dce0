// C++ that calls a kernel in awkward places. With THREADS, several threads do so at once, and outlast `main`.
#include "demac_kernels.h"

#include <cstdio>
#include <exception>
#include <initializer_list>
#include <pthread.h>

static float twice(float value)
{
    static thread_local float a[200], b[200];
    a[199] = value;
    demac_scale(a, b, 200, 2);
    return b[199];
}

struct Noisy {
    float value;
    explicit Noisy(float given) : value(twice(given)) {}
    ~Noisy() { std::printf("~%g with %d in flight\n", twice(value), std::uncaught_exceptions()); }
};

static Noisy global(1);

static float totals[3];
static struct Report {
    ~Report() { std::printf("%g %g %g\n", totals[0], totals[1], totals[2]); }
} report;

static void *add_up(void *total)
{
    for (int number = 1; number <= 100; number++)
        *static_cast<float *>(total) += twice(number);
    return nullptr;
}

int main()
{
    try {
        try {
            Noisy local(10);
            throw 5;
        } catch (...) {
            add_up(totals);
            throw;
        }
    } catch (int thrown) {
        std::printf("caught %d\n", thrown);
    }
#ifdef THREADS
    pthread_t threads[2];
    for (int index : {0, 1})
        pthread_create(threads + index, nullptr, add_up, totals + 1 + index);
    pthread_exit(nullptr);
#endif
}
