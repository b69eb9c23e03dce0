/* Replaces `predict`. It is one straight pipeline, which works out the density once, masks its subscripts and
 * writes a lesson whole. Those writes are then what takes the time. */
static void predict(const impression *seen, int count, lesson *learnt)
{
    for (int i = 0; i < count; i++) {
        impression own = seen[i];
        float mean = 0, variance = 1;
#pragma unroll
        for (int f = 0; f < FEATURES; f++) {
            belief weight = model[f][own.value[f] % VALUES];
            mean += weight.mean;
            variance += weight.variance;
        }
        float precision = 1.0f / sqrtf(variance);
        float t = (own.clicked ? mean : -mean) * precision;
        float u = -0.5f * t * t * -0.0625f;
        float y = 1.0f / (1.0f + u * (1.0f + u * (0.5f + u * (1.0f / 6 + u * (1.0f / 24)))));
#pragma unroll
        for (int n = 0; n < 4; n++)
            y *= y;
        float height = 0.39894228f * y, k = 1.0f / (1.0f + 0.33267f * fabsf(t));
        float tail = height * k * (0.4361836f + k * (-0.1201676f + k * 0.937298f));
        float likelihood = t < 0 ? tail : 1.0f - tail, v = height / likelihood;
        learnt[i] = (lesson){
            own.clicked ? likelihood : 1.0f - likelihood,
            (own.clicked ? v : -v) * precision,
            v * (v + t) * precision * precision,
        };
    }
}
