/* What the files of the checking mode share. One worker runs every task, so nothing here needs a lock. */
#ifndef CODIR_CHECKING_H
#define CODIR_CHECKING_H

#include "../runtime.h"

#include <codir_watched.h>

/* Tasks, instances and uses are numbered from 1 as they happen, and 0 is none. The clock ticks whenever a task
 * does something that orders its past before another's future. */
typedef uint32_t number;
struct moment {
    number task, clock;
};

/* The address of the instruction that called. The program is linked below 4 GB. */
typedef uint32_t site;
#define CALLER ((site)(uintptr_t)__builtin_return_address(0) - 1)

#define LIST(type)           \
    struct {                 \
        type *items;         \
        number count, room;  \
    }
#define APPEND(list, ...) \
    (codir_grow((void **)&(list).items, &(list).room, (list).count, sizeof *(list).items), \
        (list).items[++(list).count] = (__typeof__(*(list).items)){__VA_ARGS__}, (list).count)

enum act { READ, WRITE, ATOMIC_READ, ATOMIC_WRITE, SIGNAL, COPY, RELEASE, FREE };

/* One or more bytes that were used alike. Those that were read since their last write have a list of these. */
struct use {
    struct moment when;
    site where;
    enum act act;
    number earlier;
};

/* order.c */
extern struct moment codir_now;
void codir_grow(void **items, number *room, number count, size_t item_bytes);
void codir_begin_task(int function);
int codir_function_of(number task);
struct moment codir_tick(void);
void codir_follow(struct moment earlier);
bool codir_precedes(struct moment earlier);

/* shadow.c */
void codir_use(uintptr_t address, size_t bytes, enum act act, site where);
void codir_renew(uintptr_t address, size_t bytes);
number codir_birth(uintptr_t address);
number codir_last_write(uintptr_t address);
number *codir_note_for(const void *object);

/* sections.c */
struct declared {
    const codir_section *sections;
    int count;
    bool movable;
    number born, begun; /* the clock when its frame was made, and when it started */
    site finished;      /* where its `done` was signalled */
};
void codir_check_bounds(const struct declared *, uintptr_t address, size_t bytes, bool writes, site where);
void codir_check_claims(const struct declared *inner, const struct declared *outer, site where);
void codir_check_results(const struct declared *, site where);

/* tasks.c */
extern const struct declared *codir_bounds; /* of the nearest self-contained instance around the running one */
extern bool codir_in_task;
_Noreturn void codir_found(enum finding, site where, const struct use *other, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

#endif
