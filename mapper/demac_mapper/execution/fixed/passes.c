/* Passes over graphs of millions of nodes. passes.py describes each. */
#include <stdint.h>

enum { MEMORY = 2 };

void crossing(int64_t edges, const uint32_t *sources, const uint32_t *targets, const uint8_t *kinds, int32_t *changes)
{
    for (int64_t edge = 0; edge < edges; edge++)
        if (kinds[edge] != MEMORY) {
            changes[sources[edge] + 1]++;
            changes[targets[edge] + 1]--;
        }
}

void contract(int64_t edges, const uint32_t *sources, const uint32_t *targets, const uint32_t *weights,
    const uint16_t *labels, int64_t count, double *totals)
{
    for (int64_t edge = 0; edge < edges; edge++)
        totals[labels[sources[edge]] * count + labels[targets[edge]]] += weights[edge];
}

void depths(int64_t edges, const uint32_t *sources, const uint32_t *targets, uint32_t *depth)
{
    for (int64_t edge = 0; edge < edges; edge++)
        if (depth[targets[edge]] <= depth[sources[edge]])
            depth[targets[edge]] = depth[sources[edge]] + 1;
}

/* A search from a new centre goes only where that is nearer than every earlier one. */
void cover(int64_t nodes, const int64_t *starts, const int64_t *neighbours, const int64_t *order, int64_t radius,
    int64_t *box, int64_t *distance, int64_t *queue)
{
    for (int64_t node = 0; node < nodes; node++)
        distance[node] = radius + 1;
    for (int64_t turn = 0, boxes = 0; turn < nodes; turn++) {
        int64_t centre = order[turn], waiting = 0;
        if (distance[centre] <= radius)
            continue;
        distance[queue[waiting++] = centre] = 0;
        for (int64_t next = 0; next < waiting; next++) {
            int64_t node = queue[next];
            box[node] = boxes;
            for (int64_t at = starts[node]; at < starts[node + 1]; at++)
                if (distance[neighbours[at]] > distance[node] + 1)
                    distance[queue[waiting++] = neighbours[at]] = distance[node] + 1;
        }
        boxes++;
    }
}
