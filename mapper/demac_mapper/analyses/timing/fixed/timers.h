/* Goes before each file of a program that is being profiled. */
#ifndef DEMAC_TIMER
struct demac_timer {
    int number;
    unsigned long long turns;
};

extern __thread unsigned long long demac_quarters __asm__("demac_quarters");
void demac_enter(int) __asm__("demac_enter");
void demac_leave(int, unsigned long long) __asm__("demac_leave");

/* Once this is inlined, the count of turns can stay in a register. */
static inline __attribute__((always_inline)) void demac_stop(struct demac_timer *demac_own)
{
    demac_leave(demac_own->number, demac_own->turns);
}

#define DEMAC_TIMER(n) \
    struct demac_timer demac_timer_##n __attribute__((cleanup(demac_stop))) = {n, 0}; \
    demac_enter(n);
#endif
#line 1
