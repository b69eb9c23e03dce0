// Replaces `attract`. The loops are interchanged around a row of sums, so that a pair starts in every cycle,
// and the bodies are padded to three equal blocks, which is as many such pipelines as the device holds.
constexpr int BLOCKS = 3, BLOCK = (BODIES + BLOCKS - 1) / BLOCKS;

static void attract(const std::vector<Body> &given, std::vector<Vector> &accelerations)
{
    static Body bodies[BLOCKS * BLOCK];
    static Vector pulls[BLOCKS * BLOCK];
    memcpy(bodies, given.data(), BODIES * sizeof(Body));
    for (int block = 0; block < BLOCKS; block++) {
        Vector sums[BLOCK];
        for (int i = 0; i < BLOCK; i++)
            sums[i] = {0, 0, 0};
        for (int j = 0; j < BODIES; j++)
            for (int i = 0; i < BLOCK; i++) {
                Vector gap = bodies[j].position - bodies[block * BLOCK + i].position;
                float squared = gap.squared() + SOFTENING;
                sums[i] += gap * (bodies[j].mass / (squared * std::sqrt(squared)));
            }
        for (int i = 0; i < BLOCK; i++)
            pulls[block * BLOCK + i] = sums[i];
    }
    memcpy(accelerations.data(), pulls, BODIES * sizeof(Vector));
}
