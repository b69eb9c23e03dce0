/* The kernels that work along lines: maps, reductions and softmax. Part of <codir_nn_variant.h>. */

NN_INLINE void NN(move_line)(float *to, int to_step, const float *from, int from_step, int count)
{
    int i = 0;
    if (to_step == 1 && from_step == 1) {
        NN_ROLLED for (; i + 2 * NN_LANES <= count; i += 2 * NN_LANES) {
            nn_floats a = NN(load)(from + i), b = NN(load)(from + i + NN_LANES);
            NN(store)(to + i, a), NN(store)(to + i + NN_LANES, b);
        }
        NN_ROLLED for (; i < count; i += NN_LANES)
            NN(store_some)(to + i, NN(load_some)(from + i, count - i), count - i);
    } else if (to_step == 1 && from_step == 0) {
        nn_floats value = *from;
        NN_ROLLED for (; i < count; i += NN_LANES)
            NN(store_some)(to + i, value, count - i);
    } else {
        _Pragma("clang loop unroll_count(4) vectorize(disable)") for (; i < count; i++)
            to[i * to_step] = from[i * from_step];
    }
}

NN_KERNEL void NN(move)(float *to, int to_step, const float *from, int from_step, int count)
{
    NN(move_line)(to, to_step, from, from_step, count);
}

/* Whole lines are taken together, since those of a border or of a few channels are very short. */
NN_KERNEL void NN(copy)(const codir_nn_layer *layer, const codir_nn_tile *tile, float *const *operands)
{
    int inner = layer->rank - 1, outer = inner ? inner - 1 : 0;
    const int *out = layer->operands[CODIR_NN_OUT].strides, *x = layer->operands[CODIR_NN_X].strides;
    int to_step = out[inner], from_step = x[inner], to_line = out[outer], from_line = x[outer];
    codir_nn_walk walk;
    codir_nn_seek(&walk, layer, tile->first);
    for (int left = tile->last - tile->first; left;) {
        int count = codir_nn_run(&walk, layer, left), are_whole = inner && count == layer->shape[inner];
        int lines = are_whole ? codir_nn_least(left / count, layer->shape[outer] - walk.index[outer]) : 1;
        float *to = operands[CODIR_NN_OUT] + walk.at[CODIR_NN_OUT];
        const float *from = operands[CODIR_NN_X] + walk.at[CODIR_NN_X];
        NN_ROLLED for (int line = 0; line < lines; line++)
            NN(move_line)(to + line * to_line, to_step, from + line * from_line, from_step, count);
        codir_nn_turn(&walk, layer, are_whole ? outer : inner, are_whole ? lines : count);
        left -= lines * count;
    }
}

/* Whole numbers are floats between a network's inputs and its outputs. */
#define NN_WHOLE(name, type)                                                                                       \
    NN_KERNEL void NN(from_##name)(const codir_nn_layer *layer, const codir_nn_tile *tile, float *const *operands) \
    {                                                                                                              \
        (void)layer;                                                                                               \
        for (int item = tile->first; item < tile->last; item++) {                                                  \
            type x = ((const type *)(void *)operands[CODIR_NN_X])[item];                                           \
            codir_require(x > 0 ? (uint64_t)x <= 1 << 24 : (int64_t)x >= -(1 << 24),                               \
                "an integer input lies between -16777216 and 16777216");                                           \
            operands[CODIR_NN_OUT][item] = (float)(int)x;                                                          \
        }                                                                                                          \
    }                                                                                                              \
    NN_KERNEL void NN(to_##name)(const codir_nn_layer *layer, const codir_nn_tile *tile, float *const *operands)   \
    {                                                                                                              \
        codir_nn_walk walk;                                                                                        \
        codir_nn_seek(&walk, layer, tile->first);                                                                  \
        for (int item = tile->first; item < tile->last; item++, codir_nn_advance(&walk, layer, 1))                 \
            ((type *)(void *)operands[CODIR_NN_OUT])[walk.at[CODIR_NN_OUT]]                                        \
                = (type)(int)operands[CODIR_NN_X][walk.at[CODIR_NN_X]];                                            \
    }

NN_WHOLE(bool, _Bool)
NN_WHOLE(int8, int8_t)
NN_WHOLE(int16, int16_t)
NN_WHOLE(int32, int32_t)
NN_WHOLE(int64, int64_t)
NN_WHOLE(uint8, uint8_t)
NN_WHOLE(uint16, uint16_t)
NN_WHOLE(uint32, uint32_t)
NN_WHOLE(uint64, uint64_t)

#undef NN_WHOLE

/* Y says which of X's `length` rows an item is. A negative index counts from the end. */
NN_KERNEL void NN(lookup)(const codir_nn_layer *layer, const codir_nn_tile *tile, float *const *operands)
{
    int rows = layer->reduction.length, columns = layer->columns;
    codir_nn_walk walk;
    codir_nn_seek(&walk, layer, tile->first);
    for (int item = tile->first; item < tile->last; item++, codir_nn_advance(&walk, layer, 1)) {
        int row = (int)operands[CODIR_NN_Y][walk.at[CODIR_NN_Y]];
        codir_require(row >= -rows && row < rows, "an index of Gather lies within its axis");
        const float *from = operands[CODIR_NN_X] + walk.at[CODIR_NN_X] + (row < 0 ? row + rows : row) * columns;
        NN(move)(operands[CODIR_NN_OUT] + walk.at[CODIR_NN_OUT], 1, from, 1, columns);
    }
}

/* activation(function(X, Y) + Z), a block at a time. What is not contiguous passes through the stack. */
NN_KERNEL void NN(map)(const codir_nn_layer *layer, const codir_nn_tile *tile, float *const *operands)
{
    enum { BLOCK = NN_LANES > 1 ? 512 : 64 };
    _Alignas(4 * NN_LANES) float staged[CODIR_NN_OPERANDS][BLOCK];
    const float *sources[CODIR_NN_OPERANDS] = {0};
    int counts[CODIR_NN_OPERANDS] = {0};
    codir_nn_walk walk;
    codir_nn_seek(&walk, layer, tile->first);
    for (int left = tile->last - tile->first, count; left; left -= count, codir_nn_advance(&walk, layer, count)) {
        count = codir_nn_run(&walk, layer, codir_nn_least(left, BLOCK));
        const float *in[CODIR_NN_OPERANDS];
        for (int k = CODIR_NN_X; k < CODIR_NN_OPERANDS; k++) {
            in[k] = operands[k] ? operands[k] + walk.at[k] : 0;
            if (!in[k] || codir_nn_stride(layer, k) == 1)
                continue;
            if (in[k] != sources[k] || count > counts[k]) /* a broadcast is staged only once */
                NN(move)(staged[k], 1, sources[k] = in[k], codir_nn_stride(layer, k), counts[k] = count);
            in[k] = staged[k];
        }
        int step = codir_nn_stride(layer, CODIR_NN_OUT);
        float *place = operands[CODIR_NN_OUT] + walk.at[CODIR_NN_OUT];
        float *out = step == 1 ? place : staged[CODIR_NN_OUT];
        NN(apply)(&layer->map, out, in[CODIR_NN_X], in[CODIR_NN_Y] ? in[CODIR_NN_Y] : in[CODIR_NN_X], count);
        if (in[CODIR_NN_Z])
            NN(add)(out, out, in[CODIR_NN_Z], count, 0, 0);
        NN(activate)(layer, out, count);
        if (out != place)
            NN(move)(place, step, out, 1, count);
    }
}

/* A `sign` of 0 adds, 1 keeps the larger and -1 the smaller. */
NN_INLINE nn_floats NN(combine)(int sign, nn_floats a, nn_floats b)
{
    return sign > 0 ? NN(maximum_of)(a, b, 0, 0) : sign < 0 ? NN(minimum_of)(a, b, 0, 0) : a + b;
}

NN_INLINE float NN(neutral)(int sign) { return sign > 0 ? -INFINITY : sign < 0 ? INFINITY : 0; }

NN_INLINE float NN(fold_line)(int sign, const float *x, int length, int step)
{
    nn_floats total = NN(neutral)(sign);
    int i = 0;
    if (step == 1 && length >= 2 * NN_LANES) {
        nn_floats other = total;
        NN_ROLLED for (; i + 2 * NN_LANES <= length; i += 2 * NN_LANES) {
            total = NN(combine)(sign, total, NN(load)(x + i));
            other = NN(combine)(sign, other, NN(load)(x + i + NN_LANES));
        }
        total = other = NN(combine)(sign, total, other);
        NN_EACH(lane, NN_LANES - 1)
            total = NN(combine)(sign, total, other[lane + 1]);
    }
    NN_ROLLED for (; i < length; i++)
        total = NN(combine)(sign, total, x[i * step]);
    return total[0];
}

/* Folds `length` elements of X into each item: across neighbouring items if they are contiguous. */
NN_INLINE void NN(reduce)(int sign, const codir_nn_layer *layer, const codir_nn_tile *tile, float *const *operands)
{
    int length = layer->reduction.length, step = layer->reduction.step;
    int x_step = codir_nn_stride(layer, CODIR_NN_X), out_step = codir_nn_stride(layer, CODIR_NN_OUT);
    float scale = layer->reduction.scale;
    codir_nn_walk walk;
    codir_nn_seek(&walk, layer, tile->first);
    for (int left = tile->last - tile->first, count; left; left -= count, codir_nn_advance(&walk, layer, count)) {
        count = codir_nn_run(&walk, layer, left);
        const float *x = operands[CODIR_NN_X] + walk.at[CODIR_NN_X];
        float *out = operands[CODIR_NN_OUT] + walk.at[CODIR_NN_OUT];
        for (int i = 0; i < count;) {
            if (x_step != 1 || out_step != 1 || count - i < 2 * NN_LANES) {
                out[i * out_step] = scale * NN(fold_line)(sign, x + i * x_step, length, step);
                i++;
                continue;
            }
            nn_floats totals[2] = {NN(neutral)(sign), NN(neutral)(sign)};
            NN_ROLLED for (int k = 0; k < length; k++)
                NN_EACH(v, 2)
                    totals[v] = NN(combine)(sign, totals[v], NN(load)(x + k * step + i + v * NN_LANES));
            NN_EACH(v, 2)
                NN(store)(out + i + v * NN_LANES, totals[v] * scale);
            i += 2 * NN_LANES;
        }
    }
}

/* The sum of a line whose largest element is 1, without that element, beside which a small rest would vanish. */
NN_INLINE float NN(sum_past_one)(float *x, int length)
{
    int largest = 0;
    NN_ROLLED while (largest < length - 1 && x[largest] != 1)
        largest++;
    x[largest] -= 1;
    return NN(fold_line)(0, x, length, 1);
}

/* Each item is a line of `columns` elements. Lines that touch are exponentiated together, since many are short. */
NN_INLINE void NN(normalise)(
    int logarithm, const codir_nn_layer *layer, const codir_nn_tile *tile, float *const *operands)
{
    int length = layer->columns;
    int x_step = codir_nn_stride(layer, CODIR_NN_X), out_step = codir_nn_stride(layer, CODIR_NN_OUT);
    int together = out_step == length ? 1 + 1024 / length : 1;
    codir_nn_walk walk;
    codir_nn_seek(&walk, layer, tile->first);
    for (int left = tile->last - tile->first, count; left; left -= count, codir_nn_advance(&walk, layer, count)) {
        count = codir_nn_run(&walk, layer, codir_nn_least(left, together));
        const float *xs = operands[CODIR_NN_X] + walk.at[CODIR_NN_X];
        float *outs = operands[CODIR_NN_OUT] + walk.at[CODIR_NN_OUT];
        for (int line = 0; line < count; line++) {
            const float *x = xs + line * x_step;
            float *out = outs + line * out_step, peak = NN(fold_line)(1, x, length, 1);
            NN_ROLLED for (int i = 0; i < length; i += NN_LANES)
                NN(store_some)(out + i, NN(load_some)(x + i, length - i) - peak, length - i);
        }
        NN(exp)(outs, outs, outs, count * length, 0, 0);
        for (int line = 0; line < count; line++) {
            float *out = outs + line * out_step;
            const float *from = logarithm ? xs + line * x_step : out;
            float peak = logarithm ? NN(fold_line)(1, from, length, 1) : 0;
            float total = logarithm ? log1pf(NN(sum_past_one)(out, length)) : 1 / NN(fold_line)(0, out, length, 1);
            NN_ROLLED for (int i = 0; i < length; i += NN_LANES) {
                nn_floats x = NN(load_some)(from + i, length - i);
                NN(store_some)(out + i, logarithm ? x - peak - total : x * total, length - i);
            }
        }
    }
}

#define NN_CASE(name, general, which)                                                                       \
    NN_KERNEL void NN(name)(const codir_nn_layer *layer, const codir_nn_tile *tile, float *const *operands) \
    {                                                                                                       \
        NN(general)(which, layer, tile, operands);                                                          \
    }

NN_CASE(reduce_sum, reduce, 0)
NN_CASE(reduce_max, reduce, 1)
NN_CASE(reduce_min, reduce, -1)
NN_CASE(softmax, normalise, 0)
NN_CASE(log_softmax, normalise, 1)

#undef NN_CASE
