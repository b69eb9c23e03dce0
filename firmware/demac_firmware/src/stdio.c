/* Output. Each call lands whole in its run's buffer, so lines from different cores never interleave. */
#include "firmware.h"
#include "format.h"

#include <stdio.h>
#include <string.h>

/* There is one stream, under two names. */
static const char stream;
FILE *const stdout = (FILE *)&stream, *const stderr = (FILE *)&stream;

static char *reserve(struct run *run, size_t size)
{
    uint32_t start = codir_add_to_text(&run->printed_reserved, NULL, size), capacity = run->printed_capacity;
    if (size > capacity || start > capacity - size)
        codir_fail(FAULT_PRINTED_TOO_MUCH, start);
    return run->printed + start;
}

/* Text counts only once it is written, because a run can be stopped at any point. */
static size_t commit(struct run *run, const char *text, size_t size)
{
    codir_add_to_text(&run->printed_size, text, size);
    return size;
}

static size_t print(const void *text, size_t size, bool newline)
{
    struct run *run = codir_current_run();
    char *line = memcpy(reserve(run, size + newline), text, size);
    if (newline)
        line[size] = '\n';
    return commit(run, line, size + newline);
}

int vprintf(const char *format, va_list arguments)
{
    char line[128];
    struct sink sink = {line, sizeof line, 0};
    codir_format(&sink, format, arguments);
    if (sink.size <= sizeof line)
        return print(line, sink.size, false);
    struct run *run = codir_current_run();
    char *text = reserve(run, sink.size);
    codir_format(&(struct sink){text, sink.size, 0}, format, arguments);
    return commit(run, text, sink.size);
}

int vsnprintf(char *text, size_t capacity, const char *format, va_list arguments)
{
    struct sink sink = {text, capacity, 0};
    codir_format(&sink, format, arguments);
    if (capacity)
        text[sink.size < capacity ? sink.size : capacity - 1] = 0;
    return sink.size;
}

int vsprintf(char *text, const char *format, va_list arguments) { return vsnprintf(text, SIZE_MAX, format, arguments); }
int vfprintf(FILE *file, const char *format, va_list arguments) { return (void)file, vprintf(format, arguments); }

#define VARIADIC(call)               \
    {                                \
        va_list arguments;           \
        va_start(arguments, format); \
        int size = call;             \
        va_end(arguments);           \
        return size;                 \
    }

int printf(const char *format, ...) VARIADIC(vprintf(format, arguments))
int fprintf(FILE *file, const char *format, ...) VARIADIC(vfprintf(file, format, arguments))
int sprintf(char *text, const char *format, ...) VARIADIC(vsprintf(text, format, arguments))
int snprintf(char *text, size_t capacity, const char *format, ...) VARIADIC(vsnprintf(text, capacity, format, arguments))

size_t fwrite(const void *data, size_t size, size_t count, FILE *file)
{
    (void)file;
    print(data, size * count, false);
    return size ? count : 0;
}

int puts(const char *text) { return print(text, strlen(text), true); }
int putchar(int c) { return print(&(char){c}, 1, false), (unsigned char)c; }
int fputs(const char *text, FILE *file) { return fwrite(text, strlen(text), 1, file); }
int fputc(int c, FILE *file) { return (void)file, putchar(c); }
int putc(int c, FILE *file) { return fputc(c, file); }
int fflush(FILE *file) { return (void)file, 0; }
