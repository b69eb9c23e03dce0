/* Replaces `recognise`. Many bitmaps share each known one as it is read, bits are counted by a tree of adders,
 * and distances and labels have no more bits than they need. */
enum { LANES = 32, GROUPS = (UNKNOWN + LANES - 1) / LANES };

static bitmap padded[GROUPS][LANES];
static uint8_t found[GROUPS][LANES];

static void recognise(void)
{
    memcpy(padded, unknown, sizeof unknown);
    for (int group = 0; group < GROUPS; group++) {
        uint16_t distance[LANES][NEIGHBOURS];
        uint8_t label[LANES][NEIGHBOURS];
#pragma unroll
        for (int n = 0; n < LANES * NEIGHBOURS; n++) {
            distance[n / NEIGHBOURS][n % NEIGHBOURS] = SIDE * SIDE + 1;
            label[n / NEIGHBOURS][n % NEIGHBOURS] = 0;
        }
        for (int k = 0; k < KNOWN; k++) {
#pragma unroll
            for (int lane = 0; lane < LANES; lane++) {
                uint16_t d = 0;
                uint8_t l = labels[k] & 15;
#pragma unroll
                for (int w = 0; w < WORDS; w++)
                    d += __builtin_popcount(padded[group][lane].bits[w] ^ known[k].bits[w]);
#pragma unroll
                for (int n = 0; n < NEIGHBOURS; n++) {
                    uint16_t further = distance[lane][n];
                    uint8_t its = label[lane][n];
                    int is_nearer = d < further;
                    distance[lane][n] = is_nearer ? d : further;
                    label[lane][n] = is_nearer ? l : its;
                    d = is_nearer ? further : d;
                    l = is_nearer ? its : l;
                }
            }
        }
#pragma unroll
        for (int lane = 0; lane < LANES; lane++)
            found[group][lane] = label[lane][1] == label[lane][2] ? label[lane][1] : label[lane][0];
    }
    memcpy(guesses, found, sizeof guesses);
}
