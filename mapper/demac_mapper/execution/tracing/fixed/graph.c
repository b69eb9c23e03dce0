/* The growing graph. A node is 2^shift consecutive instructions, and whenever room runs out that doubles. */
#include "trace.h"

enum { RECENT = 1 << 14, LONGEST_PROBE = 16 };

/* All the edges of one kind between two places. */
struct folded {
    uint64_t key, bytes;
};

static uint32_t *places, *sources, *targets, *weights, recent[RECENT];
static uint8_t *kinds;
static struct folded *folded;

void demac_open_graph(void)
{
    places = demac_part(demac_header->places_at);
    sources = demac_part(demac_header->sources_at);
    targets = demac_part(demac_header->targets_at);
    weights = demac_part(demac_header->weights_at);
    kinds = demac_part(demac_header->kinds_at);
    folded = demac_part(demac_header->folded_at);
}

static inline uint64_t scrambled(uint64_t x)
{
    x *= 0x9E3779B97F4A7C15u;
    return (x ^ x >> 32) * 0xD6E8FEB86659FD93u >> 24;
}

/* Edges come in the order of their targets. One that repeats a recent one adds to its weight. */
static inline void append(uint32_t source, uint32_t target, uint8_t kind, uint64_t bytes)
{
    uint32_t *seen = &recent[(source * 3 + kind) % RECENT], edge = *seen;
    if (edge >= demac_header->edges || targets[edge] != target || sources[edge] != source || kinds[edge] != kind) {
        *seen = edge = demac_header->edges++;
        sources[edge] = source;
        targets[edge] = target;
        kinds[edge] = kind;
    } else {
        bytes += weights[edge];
    }
    weights[edge] = bytes < UINT32_MAX ? bytes : UINT32_MAX;
}

/* Neighbours in time are merged, so every edge still leads forward. A node keeps the place of either. */
static void coarsen(void)
{
    struct header *h = demac_header;
    do {
        uint64_t nodes = ((h->instructions - 1) >> h->shift++) + 1, edges = h->edges;
        for (uint64_t node = 0; node < nodes; node += 2)
            places[node / 2] = places[node + (node + 1 < nodes && scrambled(node + h->shift) & 1)];
        h->edges = 0;
        for (uint64_t edge = 0; edge < edges; edge++)
            if (sources[edge] / 2 != targets[edge] / 2)
                append(sources[edge] / 2, targets[edge] / 2, kinds[edge], weights[edge]);
    } while (h->edges > h->edge_room / 8 * 7);
}

value demac_add_node(uint32_t place)
{
    struct header *h = demac_header;
    if (h->instructions >> h->shift >= h->node_room)
        coarsen();
    uint64_t number = h->instructions++, node = number >> h->shift, mask = ((uint64_t)1 << h->shift) - 1;
    /* A fixed offset would keep meeting the same instruction of a loop. */
    if (!(number & mask) || !((number ^ scrambled(node)) & mask))
        places[node] = place;
    return (number + 1) << PLACE_BITS | place;
}

static inline void fold(value from, value to, enum edge_kind kind, uint64_t bytes)
{
    uint64_t key = ((uint64_t)(kind + 1) << PLACE_BITS | demac_place_of(from)) << PLACE_BITS | demac_place_of(to);
    uint64_t first = key * 0x9E3779B97F4A7C15u >> 40;
    for (int probe = 0; probe < LONGEST_PROBE; probe++) {
        struct folded *entry = &folded[(first + probe) & (demac_header->folded_room - 1)];
        if (entry->key == key || !entry->key) {
            entry->key = key;
            entry->bytes += bytes;
            return;
        }
    }
}

void demac_add_edge(value from, value to, enum edge_kind kind, uint64_t bytes)
{
    struct header *h = demac_header;
    if (from < NONE)
        return;
    fold(from, to, kind, bytes);
    if (h->edges == h->edge_room)
        coarsen();
    uint32_t source = ((from >> PLACE_BITS) - 1) >> h->shift, target = ((to >> PLACE_BITS) - 1) >> h->shift;
    if (source != target)
        append(source, target, kind, bytes);
}
