// Replaces `classify`. Three points, which is as many as the device holds, share each centre as it is read.
// The points are padded to a multiple of three, and a sum starts from its first term, which saves an adder.
constexpr int LANES = 3, GROUPS = (POINTS + LANES - 1) / LANES;

static void classify(const std::vector<Sample> &given, const std::vector<Sample> &centres,
                     std::vector<int> &classes)
{
    static Sample points[GROUPS][LANES];
    static int found[GROUPS][LANES];
    memcpy(points, given.data(), POINTS * sizeof(Sample));
    for (int g = 0; g < GROUPS; g++) {
        float least[LANES] = {1e30f, 1e30f, 1e30f};
        uint8_t nearest[LANES] = {0, 0, 0};
        for (int c = 0; c < CLASSES; c++) {
#pragma unroll
            for (int lane = 0; lane < LANES; lane++) {
                float sum = 0;
#pragma unroll
                for (int d = 0; d < DIMENSIONS; d++) {
                    float gap = points[g][lane].at[d] - centres[c].at[d];
                    sum = d ? sum + gap * gap : gap * gap;
                }
                if (sum < least[lane]) {
                    least[lane] = sum;
                    nearest[lane] = c;
                }
            }
        }
#pragma unroll
        for (int lane = 0; lane < LANES; lane++)
            found[g][lane] = nearest[lane];
    }
    memcpy(classes.data(), found, POINTS * sizeof(int));
}
