/* The kernel of convolutions and matrix products. Part of <codir_nn_variant.h>.
 *
 * An item is a row of the result. Its `depth` factors lie at fixed offsets from its place in X, so a convolution
 * needs no unrolled copy of its input. Y holds, for each group, panels of `depth` rows and 16 columns. */

#if !CODIR_NN_VARIANT
/* A block of rows meets each panel in turn, while both are in the cache. */
enum { CODIR_NN_BLOCK = 96, CODIR_NN_MOST_AT_ONCE = 8 };

/* Some neighbouring columns of a block. The last row is repeated, so that any group of rows can be whole. */
typedef struct {
    const codir_nn_layer *layer;
    const float *x, *y, *z;
    float *out;
    int column, columns; /* the first counts padding, as `bias` and `slopes` do */
    int rows[CODIR_NN_BLOCK + CODIR_NN_MOST_AT_ONCE][CODIR_NN_OPERANDS];
} codir_nn_strip;
#endif

/* Keeps `height` rows of `width` vectors in registers, from the bias to the clamp. */
NN_INLINE void NN(multiply_rows)(int height, int width, const codir_nn_strip *strip, int row)
{
    enum { ACROSS = CODIR_NN_PANEL / NN_LANES };
    const codir_nn_layer *layer = strip->layer;
    const int(*rows)[CODIR_NN_OPERANDS] = strip->rows + row;
    int depth = layer->product.depth, columns = strip->columns;
    nn_floats sums[CODIR_NN_MOST_AT_ONCE][16];
    const char *x[CODIR_NN_MOST_AT_ONCE];
    NN_EACH(r, height)
        x[r] = (const char *)(strip->x + rows[r][CODIR_NN_X]);
    NN_EACH(v, width) {
        nn_floats bias = NN(load)(layer->bias + strip->column + v * NN_LANES);
        NN_EACH(r, height)
            sums[r][v] = bias;
    }

    const float *y = strip->y;
    const int *offsets = layer->product.offsets, *end = offsets + depth;
    NN_ROLLED for (; offsets != end; offsets++, y += CODIR_NN_PANEL) {
        long offset = *offsets;
        NN_EACH(r, height) {
            nn_floats factor = *(const float *)(x[r] + offset);
            NN_EACH(v, width) {
                const float *weights = y + v / ACROSS * (long)depth * CODIR_NN_PANEL + v % ACROSS * NN_LANES;
                sums[r][v] = NN(fma)(factor, NN(load)(weights), sums[r][v]);
            }
        }
    }

    if (strip->z)
        NN_EACH(r, height)
            NN_EACH(v, width)
                sums[r][v] += NN(load_some)(strip->z + rows[r][CODIR_NN_Z] + v * NN_LANES, columns - v * NN_LANES);
    if (layer->slopes)
        NN_EACH(v, width)
            NN_EACH(r, height)
                sums[r][v] = NN(leak)(sums[r][v], NN(load)(layer->slopes + strip->column + v * NN_LANES));
    float low = layer->low, high = layer->high;
    if (low != -INFINITY)
        NN_EACH(r, height)
            NN_EACH(v, width)
                sums[r][v] = NN(at_least)(sums[r][v], low);
    if (high != INFINITY)
        NN_EACH(r, height)
            NN_EACH(v, width)
                sums[r][v] = NN(at_most)(sums[r][v], high);

    float *out = strip->out;
    if (columns >= width * NN_LANES) {
        NN_EACH(r, height) {
            float *to = out + rows[r][CODIR_NN_OUT];
            NN_EACH(v, width)
                NN(store)(to + v * NN_LANES, sums[r][v]);
        }
    } else {
        NN_EACH(r, height) {
            float *to = out + rows[r][CODIR_NN_OUT];
            NN_EACH(v, width)
                NN(store_some)(to + v * NN_LANES, sums[r][v], columns - v * NN_LANES);
        }
    }
}

/* A function of its own for each shape, so that each has all the registers. */
#define NN_SHAPE(name, height, columns)                                       \
    NN_KERNEL void NN(name)(const codir_nn_strip *strip, int first, int last) \
    {                                                                         \
        NN_ROLLED for (int row = first; row < last; row += height)            \
            NN(multiply_rows)(height, columns / NN_LANES, strip, row);        \
    }

/* `multiply_strip` does as many of the strip's columns as suit the registers, and says how many. */
#if NN_LANES == 8
NN_SHAPE(six_by_16, 6, 16)
NN_SHAPE(four_by_16, 4, 16)
NN_SHAPE(eight_by_8, 8, 8)
NN_SHAPE(one_by_16, 1, 16)
NN_SHAPE(one_by_64, 1, 64)

NN_INLINE int NN(multiply_strip)(const codir_nn_strip *strip, int rows)
{
    if (rows == 1 && strip->columns > 48)
        return NN(one_by_64)(strip, 0, 1), 64;
    if (strip->columns <= 8)
        return NN(eight_by_8)(strip, 0, rows), 8;
    /* Six and two more are quicker as two fours. */
    int rest = rows % 6 == 2 && rows > 6 ? 8 : rows % 6 == 5 ? 0 : rows % 6;
    NN(six_by_16)(strip, 0, rows - rest);
    (rest == 1 ? NN(one_by_16) : NN(four_by_16))(strip, rows - rest, rows);
    return 16;
}
#elif NN_LANES == 4
#ifdef __aarch64__
NN_SHAPE(many_by_16, 6, 16)
#else
NN_SHAPE(many_by_16, 2, 16)
#endif
NN_SHAPE(four_by_8, 4, 8)
NN_SHAPE(one_by_16, 1, 16)

NN_INLINE int NN(multiply_strip)(const codir_nn_strip *strip, int rows)
{
    (strip->columns <= 8 ? NN(four_by_8) : rows == 1 ? NN(one_by_16) : NN(many_by_16))(strip, 0, rows);
    return 16;
}
#else
NN_SHAPE(two_by_8, 2, 8)
NN_SHAPE(two_by_6, 2, 6)
NN_SHAPE(four_by_2, 4, 2)
NN_SHAPE(one_by_16, 1, 16)

NN_INLINE int NN(multiply_strip)(const codir_nn_strip *strip, int rows)
{
    int columns = codir_nn_least(strip->columns, CODIR_NN_PANEL - strip->column % CODIR_NN_PANEL);
    if (rows == 1 && columns > 8)
        return NN(one_by_16)(strip, 0, 1), 16;
    if (columns > 6)
        return NN(two_by_8)(strip, 0, rows), 8;
    if (columns > 2)
        return NN(two_by_6)(strip, 0, rows), 6;
    return NN(four_by_2)(strip, 0, rows), 2;
}
#endif
#undef NN_SHAPE

NN_INLINE void NN(list_rows)(codir_nn_strip *strip, codir_nn_walk *walk, int rows)
{
    const codir_nn_layer *layer = strip->layer;
    for (int row = 0, count; row < rows; row += count, codir_nn_advance(walk, layer, count)) {
        count = codir_nn_run(walk, layer, rows - row);
        int at[CODIR_NN_OPERANDS], steps[CODIR_NN_OPERANDS];
        NN_EACH(k, CODIR_NN_OPERANDS)
            at[k] = walk->at[k], steps[k] = codir_nn_stride(layer, k);
        NN_ROLLED for (int i = 0; i < count; i++)
            NN_EACH(k, CODIR_NN_OPERANDS)
                strip->rows[row + i][k] = at[k], at[k] += steps[k];
    }
    NN_ROLLED for (int row = rows; row < rows + (NN_LANES > 1 ? CODIR_NN_MOST_AT_ONCE : 4) - 1; row++)
        NN_EACH(k, CODIR_NN_OPERANDS)
            strip->rows[row][k] = strip->rows[rows - 1][k];
}

/* A tile's `left` and `right` count the padding at the end of each group's panels. */
NN_KERNEL void NN(product)(const codir_nn_layer *layer, const codir_nn_tile *tile, float *const *operands)
{
    int groups = layer->product.groups, sharing = layer->product.sharing;
    int own = groups > 1 ? layer->columns / groups : layer->columns;
    int padded = (own + CODIR_NN_PANEL - 1) & -CODIR_NN_PANEL;
    codir_nn_strip strip;
    strip.layer = layer;
    codir_nn_walk walk;
    codir_nn_seek(&walk, layer, tile->first);
    for (int item = tile->first, rows; item < tile->last; item += rows) {
        rows = codir_nn_least(tile->last - item, sharing - (item < sharing ? item : item % sharing));
        rows = codir_nn_least(rows, CODIR_NN_BLOCK);
        NN(list_rows)(&strip, &walk, rows);
        for (int group = groups > 1 ? tile->left / padded : 0; group * padded < tile->right; group++) {
            int first = tile->left > group * padded ? tile->left - group * padded : 0;
            int last = codir_nn_least(tile->right - group * padded, own);
            strip.x = operands[CODIR_NN_X] + group * layer->product.group_step;
            for (int column = first; column < last; column += NN(multiply_strip)(&strip, rows)) {
                int inside = column % CODIR_NN_PANEL;
                strip.column = group * padded + column;
                strip.columns = last - column;
                strip.y = operands[CODIR_NN_Y] + strip.rows[0][CODIR_NN_Y]
                    + (strip.column - inside) * layer->product.depth + inside;
                strip.z = operands[CODIR_NN_Z] ? operands[CODIR_NN_Z] + group * own + column : 0;
                strip.out = operands[CODIR_NN_OUT] + group * own + column;
            }
            for (int row = 0, count; layer->activation.function[0] && row < rows; row += count) {
                int at = strip.rows[row][CODIR_NN_OUT], length = last - first;
                for (count = 1; row + count < rows && strip.rows[row + count][CODIR_NN_OUT] == at + count * length;)
                    count++;
                NN(activate)(layer, operands[CODIR_NN_OUT] + at + group * own + first, count * length);
            }
        }
    }
}
