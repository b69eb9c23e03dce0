/* The machine's queries, and the ways in which a program can stop. */
#include "firmware.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>

SHARED struct machine codir_machine;

int codir_cores(void) { return codir_machine.cores; }
int codir_node(void) { return codir_here()->node; }
int codir_nodes(void) { return codir_here()->nodes; }

unsigned long long codir_nanoseconds(void)
{
    uint32_t high, low;
    do {
        high = CYCLES_HIGH;
        low = CYCLES_LOW;
    } while (high != CYCLES_HIGH);
    return ((uint64_t)high << 32 | low) * codir_machine.picoseconds_per_cycle / 1000;
}

int *__errno_location(void)
{
    static int by_core[CODIR_MAX_CORES];
    return &by_core[codir_core_of(__builtin_frame_address(0))];
}

_Noreturn void __assert_fail(const char *assertion, const char *file, int line, const char *function)
{
    (void)function;
    struct run *run = codir_current_run();
    /* Several cores may fail at once. The first reports, and the others wait for the run to be killed. */
    while (word_exchange(&run->assertion, 0, (uintptr_t)assertion))
        ;
    run->assertion_file = file;
    run->assertion_line = line;
    codir_fail(FAULT_ASSERTION, 0);
}

_Noreturn void abort(void) { codir_fail(FAULT_ABORT, 0); }
_Noreturn void exit(int status) { codir_fail(FAULT_EXIT, status); }

/* RISC-V's division never traps, so the compiler adds a check that comes here. */
_Noreturn void __ubsan_handle_divrem_overflow_minimal_abort(void) { codir_fail(FAULT_DIVISION, 0); }
