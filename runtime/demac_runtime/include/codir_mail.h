/* What a program says to other nodes. Part of <codir_abi.h>; keep in step with demac_host/mail.py.
 *
 * Only a program with a procedure that says where it runs can let a slot or a ref leave its node. It is compiled
 * with CODIR_PLACED, and others pay nothing. A machine defines codir_here and codir_post, and posts a letter for
 * each signal or EXPECT to a *far* slot, which is one that stands for a slot elsewhere. */
#ifndef CODIR_MAIL_H
#define CODIR_MAIL_H

enum codir_side { CODIR_ON_HOST = 1, CODIR_ON_CORES };

typedef struct {
    unsigned long long home; /* names this address space, or is 0 outside a cluster */
    int node, nodes;
    unsigned away;   /* the side whose procedures run on another machine, or 0 */
    unsigned shares; /* whether other nodes steal from this one */
} codir_place;

enum codir_letter_kind {
    CODIR_MAIL_SIGNAL, /* `address` is the far slot */
    CODIR_MAIL_EXPECT, /* and `detail` the count */
    CODIR_MAIL_WRITE,  /* to the ref `address` and `home`, from the SEND that `detail` numbers */
    CODIR_MAIL_INVOKE, /* of the start task `detail`, on the node `address`, with the start of its frame */
};

typedef struct {
    unsigned kind;
    int detail;
    unsigned long long address, home, bytes;
} codir_letter;

const codir_place *codir_here(void);

/* Letters arrive in the order in which they were posted. It waits while the host is behind. */
void codir_post(const codir_letter *letter, const void *contents);

#if CODIR_PLACED && CODIR_CHECKS
#define codir_node_of(is_negative, value) 0
#define codir_is_elsewhere(wanted, side) 0
#define codir_mail_invoke(start, wanted, frame, end) ((void)0)
#elif CODIR_PLACED
#define CODIR_MAILING static inline __attribute__((always_inline, unused, nodebug))

CODIR_MAILING int codir_node_of(_Bool codir_is_negative, unsigned long long codir_value)
{
    unsigned codir_all = (unsigned)codir_here()->nodes;
    if (codir_all == 1)
        return 0;
    return (int)(codir_is_negative ? codir_all - 1 - ~codir_value % codir_all : codir_value % codir_all);
}

/* `node` is -1, or `side` is 0, for a procedure that does not say. */
CODIR_MAILING _Bool codir_is_elsewhere(int codir_wanted, unsigned codir_side)
{
    const codir_place *codir_it = codir_here();
    return (codir_wanted >= 0 && codir_wanted != codir_it->node) || (codir_side && codir_side == codir_it->away);
}

CODIR_MAILING void codir_mail_invoke(int codir_start, int codir_wanted, const void *codir_f, __SIZE_TYPE__ codir_end)
{
    codir_post(&(codir_letter){CODIR_MAIL_INVOKE, codir_start, (long long)codir_wanted, 0, codir_end}, codir_f);
}

CODIR_MAILING codir_ref codir_placed_ref(const volatile void *codir_pointer)
{
    return (codir_ref){(__UINTPTR_TYPE__)codir_pointer, codir_here()->home};
}

CODIR_MAILING void codir_placed_send(int codir_site, const void *codir_from, codir_ref codir_to, __SIZE_TYPE__ codir_bytes)
{
    if (codir_to.codir_home == codir_here()->home || !codir_to.codir_home)
        codir_send(codir_from, codir_to, codir_bytes);
    else
        codir_post(&(codir_letter){CODIR_MAIL_WRITE, codir_site, codir_to.codir_address, codir_to.codir_home, codir_bytes},
            codir_from);
}

/* The compiler finds each SEND's number and type in the syntax tree, so that its elements can cross by type. */
#undef REF
#undef SEND
#define REF(pointer) codir_placed_ref(pointer)
#define SEND(from, ref, count, slot) \
    (codir_placed_send(CODIR_FIRST_SEND + __COUNTER__, from, ref, (__SIZE_TYPE__)(count) * sizeof *(from)), codir_signal(slot))
#endif

#endif
