/* Ways for two pointers to be the same, or provably apart, in C. */
#define _GNU_SOURCE
#include <stdarg.h>

#include "probe.h"

struct pair { float *first, *second; int count; };
struct other { float *only; };
struct nested { struct pair left, right; };
struct buffers { float in[4], out[4]; };
struct link { struct link *next; float *data; };
union pun { float *pointer; uintptr_t bits; int *other; };

void *elsewhere(size_t count, size_t size);
extern float *shared;
void remember(float *pointer);

static float *same(float *pointer) { return pointer; }
static void give(float **where) { *where = malloc(16); }
static struct pair made(void) { return (struct pair){malloc(16), malloc(16), 4}; }
static float *last(struct link *link) { return link->next ? last(link->next) : link->data; }
static float *kept(float *pointer) { static float *before; float *old = before; before = pointer; return old; }
static float *variadic(int count, ...)
{
    va_list list;
    va_start(list, count);
    float *found = va_arg(list, float *);
    va_end(list);
    return found;
}

static float *seen;
static int compare(const void *a, const void *b) { seen = *(float *const *)a; return a != b; }

PROBE(apart_arrays)
PROBE(apart_in_each_call)
PROBE(apart_through_a_wrapper_in_another_file)
PROBE(apart_through_an_out_parameter)
PROBE(apart_through_an_identity)
PROBE(apart_members)
PROBE(apart_designated)
PROBE(apart_nested_members)
PROBE(apart_member_arrays)
PROBE(apart_after_library_calls)
PROBE(apart_from_what_is_unknown)
PROBE(same_array)
PROBE(same_in_one_call)
PROBE(same_by_arithmetic)
PROBE(same_by_choice)
PROBE(same_after_a_swap)
PROBE(same_through_an_integer)
PROBE(same_through_a_union)
PROBE(same_through_a_union_of_pointers)
PROBE(same_through_memcpy)
PROBE(same_through_memcpy_to_numbers)
PROBE(same_through_bytes)
PROBE(same_through_text)
PROBE(same_through_a_function_pointer)
PROBE(same_through_a_callback)
PROBE(same_through_a_library)
PROBE(same_through_a_global)
PROBE(same_through_a_static)
PROBE(same_through_varargs)
PROBE(same_through_recursion)
PROBE(same_through_realloc)
PROBE(same_through_another_struct)
PROBE(same_through_a_neighbour)
PROBE(same_through_the_struct_around)
PROBE(same_without_inner_braces)
PROBE(same_through_a_statement)
PROBE(same_through_an_atomic)
PROBE(same_in_an_arena)

/* Each case has arrays of its own, since what escapes in one would blur the next. */
#define ARRAYS float x[4] = {0}, y[4] = {0}

int main(void)
{
    {
        ARRAYS;
        apart_arrays(x, y);
    }
    {
        ARRAYS;
        apart_in_each_call(x, y);
        apart_in_each_call(y, x);
    }
    {
        ARRAYS;
        float (*p)[2] = elsewhere(2, 8), (*q)[2] = elsewhere(2, 8);
        apart_through_a_wrapper_in_another_file(*p, *q);
    }
    {
        ARRAYS;
        float *p, *q; give(&p); give(&q);
        apart_through_an_out_parameter(p, q);
    }
    {
        ARRAYS;
        apart_through_an_identity(same(x), same(y));
    }
    {
        ARRAYS;
        struct pair p = {x, y, 2}; p.count++;
        apart_members(p.first, p.second);
    }
    {
        ARRAYS;
        struct pair p = {.second = x, .first = y};
        apart_designated(p.first, x);
    }
    {
        ARRAYS;
        struct nested n = {made(), made()}, copy = n;
        apart_nested_members(copy.left.first, copy.right.first);
    }
    {
        ARRAYS;
        struct buffers *p = calloc(1, sizeof *p);
        apart_member_arrays(p->in, p->out);
    }
    {
        ARRAYS;
        float *p = malloc(16); memset(p, 0, 16); memcpy(x, p, 16);
        apart_after_library_calls(p, x); free(p);
    }
    {
        ARRAYS;
        apart_from_what_is_unknown((float *)(uintptr_t)x, y);
    }
    {
        ARRAYS;
        same_array(x, x);
    }
    {
        ARRAYS;
        same_in_one_call(x, y);
        same_in_one_call(y, y);
    }
    {
        ARRAYS;
        same_by_arithmetic(x + 1, &x[1]);
    }
    {
        ARRAYS;
        same_by_choice(x[0] ? y : x, x);
    }
    {
        ARRAYS;
        float *p = x, *q = y, *t = p; p = q; q = t;
        same_after_a_swap(p, y);
    }
    {
        ARRAYS;
        uintptr_t n = (uintptr_t)x;
        same_through_an_integer((float *)(n ^ 0), x);
    }
    {
        ARRAYS;
        union pun u, v; u.pointer = x; v.bits = u.bits;
        same_through_a_union(v.pointer, x);
    }
    {
        ARRAYS;
        union pun u = {x};
        same_through_a_union_of_pointers((float *)u.other, x);
    }
    {
        ARRAYS;
        float *p = x, *q = y; memcpy(&q, &p, sizeof p);
        same_through_memcpy(q, x);
    }
    {
        ARRAYS;
        float *p = x, *q; long n, m; memcpy(&n, &p, 8); m = n; memcpy(&q, &m, 8);
        same_through_memcpy_to_numbers(q, x);
    }
    {
        ARRAYS;
        float *p = x, *q = y; for (int k = 0; k < 8; k++) ((char *)&q)[k] = ((char *)&p)[k];
        same_through_bytes(q, x);
    }
    {
        ARRAYS;
        char text[32]; void *p; sprintf(text, "%p", (void *)x); sscanf(text, "%p", &p);
        same_through_text(p, x);
    }
    {
        ARRAYS;
        float *(*table[])(float *) = {same};
        same_through_a_function_pointer(table[0](x), x);
    }
    {
        ARRAYS;
        float *table[] = {x, x}; qsort(table, 2, sizeof *table, compare);
        same_through_a_callback(seen, x);
    }
    {
        ARRAYS;
        same_through_a_library(memmem(x, 16, x, 4), x);
    }
    {
        ARRAYS;
        remember(x);
        same_through_a_global(shared, x);
    }
    {
        ARRAYS;
        kept(x);
        same_through_a_static(kept(y), x);
    }
    {
        ARRAYS;
        same_through_varargs(variadic(1, x), x);
    }
    {
        ARRAYS;
        struct link c = {0, x}, b = {&c, y}, a = {&b, y};
        same_through_recursion(last(&a), x);
    }
    {
        ARRAYS;
        float **p = malloc(8); *p = x; p = realloc(p, 64);
        same_through_realloc(*p, x);
    }
    {
        ARRAYS;
        struct pair p = {x, y, 0};
        same_through_another_struct(((struct other *)&p)->only, x);
    }
    {
        ARRAYS;
        struct pair p = {x, y, 0};
        same_through_a_neighbour((&p.first)[1], y);
    }
    {
        ARRAYS;
        struct nested n = {{x, x, 0}, {y, y, 0}};
        same_through_the_struct_around(((struct nested *)((char *)&n.right - sizeof n.left))->left.first, x);
    }
    {
        ARRAYS;
        struct nested n = {x, x, 0, y};
        same_without_inner_braces(n.right.first, y);
    }
    {
        ARRAYS;
        same_through_a_statement(({ float *p = x; p; }), x);
    }
    {
        ARRAYS;
        float *p = y; __atomic_store_n(&p, x, __ATOMIC_RELAXED);
        same_through_an_atomic(p, x);
    }
    {
        ARRAYS;
        char *arena = calloc(64, 1);
        same_in_an_arena((float *)(arena + 8), (float *)arena + 2);
    }
    return 0;
}
