/* What a kernel's C has in place of the machine's primitives. Synthesis knows these functions by name. */
#include <codir_abi.h>
#include <codir_extents.h>

#define CODIR_HLS __attribute__((nothrow, leaf, noduplicate))

CODIR_HLS void codir_hls_section(
    __attribute__((noescape)) const volatile void *start, unsigned span, unsigned run, unsigned stride, int number);
CODIR_HLS void codir_hls_signal(codir_slot), codir_hls_done_never(void);
__attribute__((noreturn, nomerge)) void codir_hls_done_twice(void);
void codir_hls_expect(codir_slot, int), codir_hls_invoke(void), codir_hls_send(const void *, codir_ref, unsigned);
codir_ref codir_hls_ref(const volatile void *);

#define codir_signal codir_hls_signal
#define codir_expect codir_hls_expect
#define codir_send codir_hls_send
#define codir_make_ref codir_hls_ref

CODIR_EXTENT codir_slot codir_give(_Bool *codir_gave, codir_slot codir_done)
{
    if (*codir_gave)
        codir_hls_done_twice();
    *codir_gave = 1;
    return codir_done;
}

CODIR_EXTENT void codir_declare(int codir_number, codir_extent codir_it)
{
    codir_hls_section(codir_it.codir_start, codir_it.codir_span, codir_it.codir_run, codir_it.codir_stride, codir_number);
}
