/* The parts of printf: where text goes, one parsed conversion, and the formatters. */
#ifndef FORMAT_H
#define FORMAT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

/* Keeps the first `capacity` characters, and counts them all. */
struct sink {
    char *text;
    size_t capacity, size;
};

struct conversion {
    bool left, zeros, alternate;
    char sign; /* what a number that is not negative starts with, or 0 */
    char letter;
    int width, precision; /* a precision that was left out is negative */
};

static inline void put(struct sink *sink, char c)
{
    if (sink->size < sink->capacity)
        sink->text[sink->size] = c;
    sink->size++;
}

static inline void repeat(struct sink *sink, char c, int count)
{
    while (count-- > 0)
        put(sink, c);
}

/* Writes what precedes a body of `size` characters: padding and the prefix. Returns the padding that follows. */
int codir_format_open(struct sink *, const struct conversion *, const char *prefix, int size);

void codir_format_real(struct sink *, struct conversion, double value);
void codir_format(struct sink *, const char *format, va_list arguments);

#endif
