/* Codelet C: the types, macros and functions that programs use. See docs/language.md.
 *
 * Any C compiler can parse a program with this header, but only demac gives it its meaning. */
#ifndef CODIR_H
#define CODIR_H

/* A sync slot. It is a value: it can be stored, passed and sent. */
typedef struct codir_slot_handle *codir_slot;

/* An address that is valid from any node. It has the same layout on every machine. */
typedef struct {
    unsigned long long codir_address;
    unsigned long long codir_home;
} codir_ref;

int codir_cores(void);
int codir_node(void);
int codir_nodes(void);
unsigned long long codir_nanoseconds(void);

/* What the macros expand to. Generated code gets the machine's own, often inline, definitions. */
#ifndef CODIR_GENERATED
void codir_signal(codir_slot slot);
void codir_expect(codir_slot slot, int count);
codir_ref codir_make_ref(const volatile void *pointer);
void codir_send(const void *from, codir_ref to, __SIZE_TYPE__ bytes);
#endif

/* Each argument is evaluated once. */
#define SIGNAL(slot) codir_signal(slot)
#define EXPECT(slot, n) codir_expect(slot, n)
#define SYNC(value, pointer, slot) ((void)(*(pointer) = (value)), codir_signal(slot))
#define SYNC_COPY(from, to, count, slot) \
    ((void)__builtin_memmove(to, from, (__SIZE_TYPE__)(count) * sizeof *(from)), codir_signal(slot))
#define REF(pointer) codir_make_ref(pointer)
#define SEND(from, ref, count, slot) \
    (codir_send(from, ref, (__SIZE_TYPE__)(count) * sizeof *(from)), codir_signal(slot))

#endif
