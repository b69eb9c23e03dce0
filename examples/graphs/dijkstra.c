/* Dijkstra's algorithm from the start and from the goal, which together give the detour through each road. */
#include "noise.h"
#include <stdio.h>

enum { TOWNS = 100, FAR = 1 << 20, START = 0, GOAL = TOWNS - 1 };

static int road[TOWNS][TOWNS], from_start[TOWNS], to_goal[TOWNS], best_detour[TOWNS];

static void shortest_paths(int source, int is_reversed, int *distance)
{
    int settled[TOWNS];
    for (int town = 0; town < TOWNS; town++) {
        distance[town] = town == source ? 0 : FAR;
        settled[town] = 0;
    }
    for (int round = 0; round < TOWNS; round++) {
        int nearest = 0, least = FAR + 1;
        for (int town = 0; town < TOWNS; town++)
            if (!settled[town] && distance[town] < least) {
                least = distance[town];
                nearest = town;
            }
        settled[nearest] = 1;
        for (int town = 0; town < TOWNS; town++) {
            int through = least + (is_reversed ? road[town][nearest] : road[nearest][town]);
            if (through < distance[town])
                distance[town] = through;
        }
    }
}

static void plan(void)
{
    shortest_paths(START, 0, from_start);
    shortest_paths(GOAL, 1, to_goal);
    for (int a = 0; a < TOWNS; a++) {
        int least = FAR;
        for (int b = 0; b < TOWNS; b++) {
            int length = from_start[a] + road[a][b] + to_goal[b];
            least = length < least ? length : least;
        }
        best_detour[a] = least - from_start[GOAL];
    }
}

int main(void)
{
    for (int a = 0; a < TOWNS; a++)
        for (int b = 0; b < TOWNS; b++)
            road[a][b] = 1 + below(1000);
    plan();
    printf("shortest %d, and %d backwards\ndetours %08x\n", from_start[GOAL], to_goal[START],
        digest(best_detour, sizeof best_detour));
    return 0;
}
