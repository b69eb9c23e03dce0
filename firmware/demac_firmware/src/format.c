/* printf's format strings, integers and text. */
#include "format.h"

#include <stdint.h>

int codir_format_open(struct sink *sink, const struct conversion *how, const char *prefix, int size)
{
    int padding = how->width - size;
    for (const char *c = prefix; *c; c++)
        padding--;
    if (!how->left && !how->zeros)
        repeat(sink, ' ', padding);
    while (*prefix)
        put(sink, *prefix++);
    if (!how->left && how->zeros)
        repeat(sink, '0', padding);
    return how->left ? padding : 0;
}

static void format_text(struct sink *sink, struct conversion how, const char *text, int size)
{
    how.zeros = false;
    int after = codir_format_open(sink, &how, "", size);
    while (size--)
        put(sink, *text++);
    repeat(sink, ' ', after);
}

static void format_string(struct sink *sink, struct conversion how, const char *text)
{
    int size = 0;
    text = text ? text : "(null)";
    while (size != how.precision && text[size])
        size++;
    format_text(sink, how, text, size);
}

static void format_integer(struct sink *sink, struct conversion how, uint64_t value, char sign)
{
    bool hexadecimal = how.letter == 'x' || how.letter == 'X';
    char digits[22], prefix[3] = {sign};
    int size = 0;
    if (hexadecimal && how.alternate && value)
        prefix[0] = '0', prefix[1] = how.letter;
    if (hexadecimal || how.letter == 'o') {
        for (unsigned bits = hexadecimal ? 4 : 3; value; value >>= bits) {
            unsigned digit = value & ((1u << bits) - 1);
            digits[size++] = digit < 10 ? '0' + digit : how.letter - ('x' - 'a') + digit - 10;
        }
    } else {
        for (; value >> 32; value /= 10)
            digits[size++] = '0' + value % 10;
        for (uint32_t rest = value; rest; rest /= 10)
            digits[size++] = '0' + rest % 10;
    }
    int shown = how.precision < 0 ? 1 : how.precision;
    if (shown <= size)
        shown = size + (how.letter == 'o' && how.alternate);
    how.zeros &= how.precision < 0;
    int after = codir_format_open(sink, &how, prefix, shown);
    repeat(sink, '0', shown - size);
    while (size)
        put(sink, digits[--size]);
    repeat(sink, ' ', after);
}

static int parse_number(const char **format, va_list *arguments)
{
    if (**format == '*')
        return ++*format, va_arg(*arguments, int);
    int number = 0;
    for (char c; (c = **format) >= '0' && c <= '9'; ++*format)
        number = 10 * number + c - '0';
    return number;
}

/* Parses what follows a `%`, and gives the argument's size in bits. */
static struct conversion parse(const char **format, va_list *arguments, unsigned *bits)
{
    struct conversion how = {.precision = -1};
    char c;
    for (; (c = **format) == '-' || c == '0' || c == '#' || c == '+' || c == ' ' || c == '\''; ++*format) {
        how.left |= c == '-';
        how.zeros |= c == '0';
        how.alternate |= c == '#';
        if (c == '+' || (c == ' ' && !how.sign))
            how.sign = c;
    }
    how.width = parse_number(format, arguments);
    if (how.width < 0)
        how.left = true, how.width = -how.width;
    if (**format == '.') {
        ++*format;
        how.precision = parse_number(format, arguments);
    }
    *bits = 32;
    for (char last = 0; (c = **format) == 'h' || c == 'l' || c == 'j' || c == 'z' || c == 't' || c == 'L'; last = c) {
        *bits = c == 'h' ? *bits / 2 : c == 'L' ? 128 : c == 'j' || (c == 'l' && last == 'l') ? 64 : 32;
        ++*format;
    }
    how.letter = c;
    *format += c != 0;
    return how;
}

void codir_format(struct sink *sink, const char *format, va_list given)
{
    va_list arguments;
    va_copy(arguments, given);
    for (char c; (c = *format++);) {
        if (c != '%') {
            put(sink, c);
            continue;
        }
        const char *start = format - 1;
        unsigned bits;
        struct conversion how = parse(&format, &arguments, &bits);
        switch (how.letter) {
        case 'd': case 'i': case 'u': case 'o': case 'x': case 'X': {
            unsigned unused = bits < 64 ? 64 - bits : 0;
            uint64_t top = (unused ? va_arg(arguments, uint32_t) : va_arg(arguments, uint64_t)) << unused;
            if (how.letter != 'd' && how.letter != 'i')
                format_integer(sink, how, top >> unused, 0);
            else if ((int64_t)top < 0)
                format_integer(sink, how, -(uint64_t)((int64_t)top >> unused), '-');
            else
                format_integer(sink, how, top >> unused, how.sign);
            break;
        }
        case 'p': {
            void *pointer = va_arg(arguments, void *);
            how.letter = 'x', how.alternate = true;
            if (pointer)
                format_integer(sink, how, (uintptr_t)pointer, 0);
            else
                format_text(sink, how, "(nil)", 5);
            break;
        }
        case 'f': case 'F': case 'e': case 'E': case 'g': case 'G': case 'a': case 'A':
            codir_format_real(
                sink, how, bits == 128 ? (double)va_arg(arguments, long double) : va_arg(arguments, double));
            break;
        case 'c':
            c = va_arg(arguments, int);
            format_text(sink, how, &c, 1);
            break;
        case 's':
            format_string(sink, how, va_arg(arguments, const char *));
            break;
        case '%':
            put(sink, '%');
            break;
        default:
            while (start < format)
                put(sink, *start++);
        }
    }
    va_end(arguments);
}
