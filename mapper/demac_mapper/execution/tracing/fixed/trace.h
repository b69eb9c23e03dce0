/* What the tracer's parts share. room.py lays out the file, and tables.py writes the functions' tables. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* An executed instruction: its number in the run, from 1, above its place. Less than NONE is no instruction. */
typedef uint64_t value;

enum { PLACE_BITS = 20, PLACES = 1 << PLACE_BITS, NONE = PLACES };
enum edge_kind { DATA, CONTROL, MEMORY };
enum { SAW_THREADS = 1, IS_BLURRED = 2, IS_FULL = 4 };

/* The offsets and the rooms are given, and the rest is kept up to date, so a run may end in any way. */
struct header {
    uint64_t contexts_at, text_at, footprints_at, folded_at, places_at, sources_at, targets_at, weights_at, kinds_at;
    uint64_t context_room, text_room, folded_room, node_room, edge_room, shadow_room;
    uint64_t instructions, edges, shift, contexts, places, text_bytes, flags;
};

/* A function as one chain of calls reaches it. Each of its instructions has a place there, from `base` on. */
struct context {
    uint32_t parent, call, base, size, text, sibling;
    const void *function;
};

/* The bytes that a place read though nothing had written them, and those that it was the first to write.
 * Then how often it went further than a cache line from its `latest` address. */
struct footprint {
    uint64_t read, written, leaps, latest;
};

extern struct header *demac_header;
extern struct footprint *demac_footprints;

static inline void *demac_part(uint64_t offset) { return (char *)demac_header + offset; }
static inline uint32_t demac_place_of(value v) { return v & (PLACES - 1); }

void demac_open_graph(void);
value demac_add_node(uint32_t place);
void demac_add_edge(value from, value to, enum edge_kind kind, uint64_t bytes);

void demac_open_shadow(void);
void demac_read(uintptr_t address, uint64_t bytes, value reader);
void demac_write(uintptr_t address, uint64_t bytes, value writer);
void *demac_reserve(uint64_t bytes);

#pragma GCC visibility pop
