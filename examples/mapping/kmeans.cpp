// k-means: gives each point to its nearest centre, moves the centres to their points' means, and repeats.
#include <cstdint>
#include <cstdio>
#include <vector>

constexpr int POINTS = 1024, CLASSES = 16, DIMENSIONS = 8, ROUNDS = 4;

template <int D> struct Point {
    float at[D];

    float squared_distance(const Point &other) const
    {
        float sum = 0;
        for (int d = 0; d < D; d++) {
            float gap = at[d] - other.at[d];
            sum += gap * gap;
        }
        return sum;
    }
};

using Sample = Point<DIMENSIONS>;

static void classify(const std::vector<Sample> &points, const std::vector<Sample> &centres,
                     std::vector<int> &classes)
{
    for (int p = 0; p < POINTS; p++) {
        float least = 1e30f;
        int nearest = 0;
        for (int c = 0; c < CLASSES; c++) {
            float distance = points[p].squared_distance(centres[c]);
            if (distance < least) {
                least = distance;
                nearest = c;
            }
        }
        classes[p] = nearest;
    }
}

static void recentre(const std::vector<Sample> &points, const std::vector<int> &classes,
                     std::vector<Sample> &centres)
{
    std::vector<Sample> sums(CLASSES);
    std::vector<int> members(CLASSES);
    for (int p = 0; p < POINTS; p++) {
        members[classes[p]]++;
        for (int d = 0; d < DIMENSIONS; d++)
            sums[classes[p]].at[d] += points[p].at[d];
    }
    for (int c = 0; c < CLASSES; c++)
        for (int d = 0; members[c] && d < DIMENSIONS; d++)
            centres[c].at[d] = sums[c].at[d] / members[c];
}

class Random {
    uint32_t state;

public:
    explicit Random(uint32_t seed) : state(seed) {}

    // From 0 up to 1.
    float next()
    {
        state = state * 1664525u + 1013904223u;
        return (state >> 8) / 16777216.0f;
    }
};

int main()
{
    Random random(1957);
    std::vector<Sample> sources(CLASSES), points(POINTS);
    for (Sample &source : sources)
        for (float &x : source.at)
            x = 10 * random.next();
    for (Sample &point : points) {
        point = sources[int(CLASSES * random.next())];
        for (float &x : point.at)
            x += 4 * random.next() - 2;
    }

    std::vector<Sample> centres(points.begin(), points.begin() + CLASSES);
    std::vector<int> classes(POINTS);
    for (int round = 0; round < ROUNDS; round++) {
        classify(points, centres, classes);
        recentre(points, classes, centres);
    }

    float spread = 0;
    uint32_t checksum = 0;
    for (int p = 0; p < POINTS; p++) {
        spread += points[p].squared_distance(centres[classes[p]]);
        checksum = checksum * 31 + classes[p];
    }
    std::printf("mean squared distance %.6f\nchecksum %08x\n", spread / POINTS, unsigned(checksum));
    return 0;
}
