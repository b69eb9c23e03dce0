/* The kernels of pools and depthwise convolutions. Part of <codir_nn_variant.h>.
 *
 * An item is a pixel, and its columns are channels. Padding is never read: the sum of the pixel's entries in `lines`
 * and `places` picks one of the `lists`, which says where in `taps` that kind of pixel has its own. */

#if !CODIR_NN_VARIANT
enum codir_nn_pooling { CODIR_NN_WEIGHTED, CODIR_NN_SUMMED, CODIR_NN_LARGEST };

/* Offsets into X and Y, and what a sum of them is multiplied by. */
typedef struct {
    int count;
    float scale;
    struct {
        int x, y;
    } each[];
} codir_nn_taps;

CODIR_NN_INLINE const codir_nn_taps *codir_nn_taps_at(const codir_nn_layer *layer, int line, int place)
{
    int kind = layer->window.lines[line] + layer->window.places[place];
    return (const void *)(layer->window.taps + layer->window.lists[kind]);
}

/* Neighbouring pixels that have the same taps. */
typedef struct {
    const codir_nn_layer *layer;
    const codir_nn_taps *taps;
    const float *x, *y;
    float *out;
    int x_step, out_step;
} codir_nn_stretch;
#endif

/* `height` pixels of `width` vectors. Only a single vector can be partial. */
NN_INLINE void NN(pool_block)(
    enum codir_nn_pooling how, int height, int width, const codir_nn_stretch *stretch, int pixel, int column)
{
    const codir_nn_layer *layer = stretch->layer;
    const codir_nn_taps *taps = stretch->taps;
    int count = layer->columns - column;
    long x_step = stretch->x_step, out_step = stretch->out_step;
    const float *x = stretch->x + pixel * x_step + column;
    nn_floats results[4][4];
    NN_EACH(p, height)
        NN_EACH(v, width)
            results[p][v] = how == CODIR_NN_LARGEST ? -INFINITY : 0.0f;
    NN_ROLLED for (int k = 0; k < taps->count; k++)
        NN_EACH(v, width) {
            const float *from = x + taps->each[k].x + v * NN_LANES;
            nn_floats weights = 0.0f;
            if (how == CODIR_NN_WEIGHTED)
                weights = NN(load)(stretch->y + taps->each[k].y + column + v * NN_LANES);
            NN_EACH(p, height) {
                int whole = width > 1 || NN_LANES == 1;
                nn_floats value = whole ? NN(load)(from + p * x_step) : NN(load_some)(from + p * x_step, count);
                results[p][v] = how == CODIR_NN_WEIGHTED ? NN(fma)(value, weights, results[p][v])
                    : how == CODIR_NN_SUMMED             ? results[p][v] + value
                                                         : NN(at_least)(results[p][v], value);
            }
        }

    if (how == CODIR_NN_SUMMED)
        NN_EACH(p, height)
            NN_EACH(v, width)
                results[p][v] *= taps->scale;
    if (layer->bias)
        NN_EACH(v, width)
            NN_EACH(p, height)
                results[p][v] += NN(load)(layer->bias + column + v * NN_LANES);
    if (layer->slopes)
        NN_EACH(v, width)
            NN_EACH(p, height)
                results[p][v] = NN(leak)(results[p][v], NN(load)(layer->slopes + column + v * NN_LANES));
    float low = layer->low, high = layer->high, *out = stretch->out + pixel * out_step + column;
    if (low != -INFINITY || high != INFINITY)
        NN_EACH(p, height)
            NN_EACH(v, width)
                results[p][v] = NN(within)(results[p][v], low, high);
    NN_EACH(p, height)
        NN_EACH(v, width)
            NN(store_some)(out + p * out_step + v * NN_LANES, results[p][v], width > 1 ? NN_LANES : count);
}

NN_INLINE void NN(pool_pixels)(
    enum codir_nn_pooling how, int height, int width, const codir_nn_stretch *stretch, int pixel)
{
    int column = 0, columns = stretch->layer->columns;
    NN_ROLLED for (; column + width * NN_LANES <= columns; column += width * NN_LANES)
        NN(pool_block)(how, height, width, stretch, pixel, column);
    NN_ROLLED for (; column < columns; column += NN_LANES)
        NN(pool_block)(how, height, 1, stretch, pixel, column);
}

NN_INLINE void NN(pool)(
    enum codir_nn_pooling how, const codir_nn_layer *layer, const codir_nn_tile *tile, float *const *operands)
{
    codir_nn_stretch stretch = {.layer = layer, .y = operands[CODIR_NN_Y],
        .x_step = codir_nn_stride(layer, CODIR_NN_X), .out_step = codir_nn_stride(layer, CODIR_NN_OUT)};
    int inner = layer->rank - 1, line = tile->first / layer->shape[inner] % layer->window.line_count;
    codir_nn_walk walk;
    codir_nn_seek(&walk, layer, tile->first);
    for (int left = tile->last - tile->first, count; left; left -= count) {
        const int *places = layer->window.places + walk.index[inner];
        int run = codir_nn_run(&walk, layer, left), pixel = 0;
        for (count = 1; count < run && places[count] == places[0];)
            count++;
        stretch.taps = codir_nn_taps_at(layer, line, walk.index[inner]);
        stretch.x = operands[CODIR_NN_X] + walk.at[CODIR_NN_X];
        stretch.out = operands[CODIR_NN_OUT] + walk.at[CODIR_NN_OUT];
        NN_ROLLED for (; pixel + 4 <= count; pixel += 4)
            NN(pool_pixels)(how, 4, 2, &stretch, pixel);
        NN_ROLLED for (; pixel < count; pixel++)
            NN(pool_pixels)(how, 1, 4, &stretch, pixel);
        if (stretch.out_step == layer->columns)
            NN(activate)(layer, stretch.out, count * layer->columns);
        else
            for (pixel = 0; pixel < count; pixel++)
                NN(activate)(layer, stretch.out + pixel * stretch.out_step, layer->columns);
        codir_nn_advance(&walk, layer, count);
        if (!walk.index[inner] && ++line == layer->window.line_count)
            line = 0;
    }
}

#define NN_CASE(name, how)                                                                                  \
    NN_KERNEL void NN(name)(const codir_nn_layer *layer, const codir_nn_tile *tile, float *const *operands) \
    {                                                                                                       \
        NN(pool)(how, layer, tile, operands);                                                               \
    }

NN_CASE(depthwise, CODIR_NN_WEIGHTED)
NN_CASE(sum_pool, CODIR_NN_SUMMED)
NN_CASE(max_pool, CODIR_NN_LARGEST)

#undef NN_CASE

/* Gives the `y` of the first tap that has the largest value. */
NN_KERNEL void NN(index_pool)(const codir_nn_layer *layer, const codir_nn_tile *tile, float *const *operands)
{
    int inner = layer->rank - 1;
    codir_nn_walk walk;
    codir_nn_seek(&walk, layer, tile->first);
    for (int item = tile->first; item < tile->last; item++, codir_nn_advance(&walk, layer, 1)) {
        int line = item / layer->shape[inner] % layer->window.line_count;
        const codir_nn_taps *taps = codir_nn_taps_at(layer, line, walk.index[inner]);
        for (int column = 0; column < layer->columns; column++) {
            const float *x = operands[CODIR_NN_X] + walk.at[CODIR_NN_X] + column;
            int best = 0;
            NN_ROLLED for (int k = 1; k < taps->count; k++)
                if (x[taps->each[k].x] > x[taps->each[best].x])
                    best = k;
            operands[CODIR_NN_OUT][walk.at[CODIR_NN_OUT] + column] = taps->count ? (float)taps->each[best].y : 0;
        }
    }
}
