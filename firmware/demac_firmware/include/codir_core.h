/* The part of <codir_machine.h> that the two schedulers share. */
#ifndef CODIR_CORE_H
#define CODIR_CORE_H

#define CODIR_INLINE static inline __attribute__((always_inline, unused, nodebug))
#define CODIR_FRAME_BUDGET 512

enum { CODIR_SERVICE_ALLOCATE, CODIR_SERVICE_FAIL, CODIR_SERVICE_SHIELD, CODIR_SERVICE_NOTE };

/* An address in a window names a core, and so does one in the scratchpad at the window's top. */
enum { CODIR_WINDOW_BITS = 27, CODIR_SCRATCHPAD_BITS = 20, CODIR_MAX_CORES = 16 };
#define codir_core_of(address) ((unsigned)(address) >> CODIR_WINDOW_BITS & (CODIR_MAX_CORES - 1))

CODIR_INLINE __attribute__((noreturn)) void codir_fail(int codir_cause, long codir_detail)
{
    __asm__ volatile(".insn s CUSTOM_1, %2, %z1, 0(%z0)"
                     : : "rJ"(codir_detail), "rJ"(codir_cause), "i"(CODIR_SERVICE_FAIL) : "memory");
    __builtin_unreachable();
}

void *codir_extend(__SIZE_TYPE__ codir_size);

CODIR_INLINE codir_ref codir_make_ref(const volatile void *codir_pointer)
{
    return (codir_ref){(unsigned)codir_pointer, 0};
}

CODIR_INLINE void codir_send(const void *codir_from, codir_ref codir_to, __SIZE_TYPE__ codir_bytes)
{
    __builtin_memmove((void *)(unsigned)codir_to.codir_address, codir_from, codir_bytes);
}

#endif
