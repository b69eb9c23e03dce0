/* Whether a self-contained instance keeps to its sections, and would do the same with copies of them. */
#include "checking.h"

#include <stdio.h>
#include <string.h>

extern char __data_start[], _end[];

#define EACH_SECTION(section, declared) \
    for (const codir_section *section = (declared)->sections; section < (declared)->sections + (declared)->count; section++)

/* Addresses are unsigned, since a section on ARMv7 may lie across the middle of the address space. */
static uintptr_t run_start(const codir_section *section, long long row)
{
    return (uintptr_t)section->pointer + (uintptr_t)((section->first + row * section->stride) * section->element_bytes);
}

static bool same_pointer(const codir_section *a, const codir_section *b) { return !strcmp(a->name, b->name); }

static intptr_t run_bytes(const codir_section *section) { return section->length * section->element_bytes; }

/* How many bytes of a section's run lie from an address on, or 0 if it is in none. */
static intptr_t room_in(const codir_section *section, uintptr_t address)
{
    long long stride = section->stride * section->element_bytes, lowest = stride < 0 ? section->rows - 1 : 0;
    intptr_t offset = (intptr_t)(address - run_start(section, lowest));
    if (offset < 0 || section->rows <= 0)
        return 0;
    if (stride) {
        long long step = stride < 0 ? -stride : stride, row = offset / step;
        offset -= (row < section->rows ? row : section->rows - 1) * step;
    }
    return offset < run_bytes(section) ? run_bytes(section) - offset : 0;
}

static long long element_at(const codir_section *section, uintptr_t address)
{
    intptr_t offset = (intptr_t)(address - (uintptr_t)section->pointer);
    return (offset - (offset < 0) * (section->element_bytes - 1)) / section->element_bytes;
}

static _Noreturn void found(enum finding finding, site where, const codir_section *section, uintptr_t address)
{
    static const char *const accesses[] = {"", "in", "out", "inout"};
    if (!section)
        codir_found(finding, where, NULL, "%s", "");
    codir_found(finding, where, NULL, "%s[%lld]\n%s(%s)", section->name, element_at(section, address),
        accesses[section->access], section->text);
}

/* Memory that the program had before the instance was invoked. The C library's own is none of these. */
static bool is_foreign(const struct declared *declared, uintptr_t address)
{
    number birth = codir_birth(address);
    if (birth)
        return birth < declared->born;
    if (address >= (uintptr_t)__data_start && address < (uintptr_t)_end)
        return address != (uintptr_t)&stdout && address != (uintptr_t)&stderr;
    return codir_is_argument(address);
}

static const codir_section *nearest(const struct declared *declared, uintptr_t address)
{
    const codir_section *best = NULL;
    uintptr_t least = UINTPTR_MAX;
    EACH_SECTION(section, declared) {
        uintptr_t first = run_start(section, 0);
        uintptr_t last = run_start(section, section->rows - 1) + (uintptr_t)run_bytes(section);
        uintptr_t distance = address < first ? first - address : address < last ? 0 : address - last + 1;
        if (distance < least)
            least = distance, best = section;
    }
    return best;
}

/* The first address of a range that the instance may not use so, or 0. */
static uintptr_t first_outside(const struct declared *declared, uintptr_t address, size_t bytes, int access)
{
    for (uintptr_t end = address + bytes; address < end;) {
        intptr_t room = 0;
        EACH_SECTION(section, declared)
            if (!room && section->access & access)
                room = room_in(section, address);
        if (!room)
            return is_foreign(declared, address) ? address : 0;
        address += (uintptr_t)room;
    }
    return 0;
}

static bool is_written(const struct declared *declared, uintptr_t address, size_t bytes)
{
    for (size_t index = 0; index < bytes; index++)
        if (codir_last_write(address + index) >= declared->begun)
            return true;
    return false;
}

/* Each pointer would get a copy of its own, and that of an `out` section would start undefined. */
static void check_copies(const struct declared *declared, uintptr_t address, size_t bytes, bool writes, site where)
{
    const codir_section *input = NULL, *output = NULL;
    EACH_SECTION(section, declared) {
        if (!room_in(section, address))
            continue;
        if (section->access & CODIR_OUT) {
            if (writes && output && !same_pointer(output, section))
                found(FINDING_OVERLAP, where, section, address);
            output = section;
        }
        if (section->access & CODIR_IN && (!input || input == output))
            input = section;
    }
    if (output && writes && declared->finished)
        found(FINDING_LATE_WRITE, where, output, address);
    if (!output || writes || (input && same_pointer(input, output)))
        return;
    if (is_written(declared, address, bytes) == (input != NULL))
        found(input ? FINDING_OVERLAP : FINDING_UNDEFINED, where, input ? input : output, address);
}

void codir_check_bounds(const struct declared *declared, uintptr_t address, size_t bytes, bool writes, site where)
{
    uintptr_t outside = first_outside(declared, address, bytes, writes ? CODIR_OUT : CODIR_INOUT);
    if (outside)
        found(writes ? FINDING_WRITE_OUTSIDE : FINDING_READ_OUTSIDE, where, nearest(declared, outside), outside);
    if (declared->movable)
        check_copies(declared, address, bytes, writes, where);
}

/* A callee's sections must lie in its caller's. All of one that comes back counts as used, since a copy would
 * overwrite whatever another codelet had stored there meanwhile. */
void codir_check_claims(const struct declared *inner, const struct declared *outer, site where)
{
    EACH_SECTION(section, inner)
        for (long long row = 0; row < section->rows && section->length > 0; row++) {
            uintptr_t first = run_start(section, row);
            size_t bytes = (size_t)run_bytes(section);
            int access = section->access & CODIR_OUT ? CODIR_OUT : CODIR_INOUT;
            uintptr_t outside = outer ? first_outside(outer, first, bytes, access) : 0;
            if (outside)
                found(FINDING_CLAIM_OUTSIDE, where, section, outside);
            if (inner->movable && section->access & CODIR_OUT)
                codir_use(first, bytes, COPY, where);
        }
}

static bool holds_data(uintptr_t address, size_t bytes)
{
    for (size_t index = 0; index < bytes; index++)
        if (codir_last_write(address + index) || (codir_is_argument(address) && ((char *)address)[index]))
            return true;
    return false;
}

/* An `out` section comes back whole, so an element that was left alone would lose what it holds. */
void codir_check_results(const struct declared *declared, site where)
{
    EACH_SECTION(section, declared) {
        size_t bytes = (size_t)section->element_bytes;
        for (long long row = 0; declared->movable && section->access == CODIR_OUT && row < section->rows; row++)
            for (long long index = 0; index < section->length; index++) {
                uintptr_t address = run_start(section, row) + (size_t)index * bytes;
                bool is_input = false;
                EACH_SECTION(other, declared)
                    is_input |= other->access & CODIR_IN && same_pointer(other, section) && room_in(other, address);
                if (!is_input && !is_written(declared, address, bytes) && holds_data(address, bytes))
                    found(FINDING_UNWRITTEN, where, section, address);
            }
    }
}
