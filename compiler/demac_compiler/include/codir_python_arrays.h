/* Indices, slices, overlaps, sums and sorting. Part of <codir_python.h>. */
#ifndef CODIR_PYTHON_ARRAYS_H
#define CODIR_PYTHON_ARRAYS_H

static inline void codir_py_check_index(int64_t index, int64_t length, CODIR_PY_PLACE)
{
    if (CODIR_PY_CHECKS && (index < -length || index >= length)) {
        char text[96];
        snprintf(text, sizeof text, "IndexError: index %lld is out of range for length %lld", (long long)index,
            (long long)length);
        codir_py_raise(text, file, line);
    }
}

/* An output whose size was guessed is guarded in every mode, since the program may be right and the guess wrong. */
#define CODIR_PY_TOO_SMALL                                                                                     \
    "IndexError: this is beyond the size that was inferred for an output; pass an array for that, or give its " \
    "size in its annotation"

static inline void codir_py_guard_index(int64_t index, int32_t length, CODIR_PY_PLACE)
{
    CODIR_PY_RAISE_IF(index < -length || index >= length, CODIR_PY_TOO_SMALL);
}

static inline void codir_py_guard_offset(uint64_t index, int32_t length, CODIR_PY_PLACE)
{
    CODIR_PY_RAISE_IF(index >= (uint32_t)length, CODIR_PY_TOO_SMALL);
}

static inline void codir_py_guard_slice(int64_t start, int64_t stop, int32_t length, CODIR_PY_PLACE)
{
    CODIR_PY_RAISE_IF(stop > length && stop > start, CODIR_PY_TOO_SMALL);
}

/* An index that counts from the end if it is negative, and one that is known not to be. */
static inline ptrdiff_t codir_py_index(int64_t index, int32_t length, CODIR_PY_PLACE)
{
    codir_py_check_index(index, length, file, line);
    return (ptrdiff_t)index < 0 ? (ptrdiff_t)index + length : (ptrdiff_t)index;
}

static inline ptrdiff_t codir_py_offset(uint64_t index, int32_t length, CODIR_PY_PLACE)
{
    codir_py_check_index(CODIR_PY_CHECKS && index >> 63 ? INT64_MAX : (int64_t)index, length, file, line);
    return (ptrdiff_t)index;
}

/* One end of a slice. Going backward, the ends are from -1 to `length - 1`. */
static inline int32_t codir_py_clamp(int64_t end, int32_t length, _Bool backward)
{
    if (end < 0)
        return end < -length ? -backward : (int32_t)end + length;
    return end >= length ? length - backward : (int32_t)end;
}

/* `len(range(start, stop, step))`. */
static inline int64_t codir_py_count(int64_t start, int64_t stop, int64_t step, CODIR_PY_PLACE)
{
    CODIR_PY_RAISE_IF(step == 0, "ValueError: a step is zero");
    if (step > 0 ? start >= stop : start <= stop)
        return 0;
    uint64_t gap = (step > 0 ? (uint64_t)stop - (uint64_t)start : (uint64_t)start - (uint64_t)stop) - 1;
    uint64_t stride = step > 0 ? (uint64_t)step : 0 - (uint64_t)step;
    uint64_t more = (gap | stride) >> 32 ? gap / stride : (uint32_t)gap / (uint32_t)stride;
    CODIR_PY_RAISE_IF(more >= INT64_MAX, "OverflowError: a range is too long");
    return (int64_t)more + 1;
}

static inline int32_t codir_py_length(int64_t length, CODIR_PY_PLACE)
{
    CODIR_PY_RAISE_IF(length < 0 || length > INT32_MAX, "ValueError: a length is negative, or above 2**31 - 1");
    return (int32_t)length;
}

/* The bytes from a view's lowest to its highest. */
typedef struct {
    uintptr_t first, end;
} codir_py_extent;

static inline codir_py_extent codir_py_extent_of(
    const void *pointer, ptrdiff_t size, ptrdiff_t rows, ptrdiff_t down, ptrdiff_t columns, ptrdiff_t across)
{
    ptrdiff_t height = (rows - 1) * down * size, width = (columns - 1) * across * size;
    uintptr_t first = (uintptr_t)pointer + (height < 0 ? height : 0) + (width < 0 ? width : 0);
    return (codir_py_extent){first, rows && columns ? first + labs(height) + labs(width) + size : first};
}

static inline _Bool codir_py_overlap(codir_py_extent a, codir_py_extent b) { return a.first < b.end && b.first < a.end; }

/* A sum of floats, in the order in which NumPy takes it: halves, and in a short run eight lanes. */
#define CODIR_PY_SUM(name, T)                                                                          \
    static __attribute__((unused)) T codir_py_sum_##name(const T *a, ptrdiff_t count, ptrdiff_t by)    \
    {                                                                                                  \
        ptrdiff_t half = count / 16 * 8, at = 0;                                                       \
        if (count > 128)                                                                               \
            return codir_py_sum_##name(a, half, by) + codir_py_sum_##name(a + half * by, count - half, by); \
        T lanes[8] = {0};                                                                              \
        for (; at + 8 <= count; at += 8)                                                               \
            for (int lane = 0; lane < 8; lane++)                                                       \
                lanes[lane] += a[(at + lane) * by];                                                    \
        T sum = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]) + ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7])); \
        for (; at < count; at++)                                                                       \
            sum += a[at * by];                                                                         \
        return sum;                                                                                    \
    }

CODIR_PY_SUM(f32, float)
CODIR_PY_SUM(f64, double)

/* Heapsort, with NaNs last as in NumPy. */
#define CODIR_PY_SORT(name, T)                                                                            \
    static inline _Bool codir_py_before_##name(T a, T b) { return a < b || (b != b && a == a); }          \
    static inline void codir_py_sort_##name(T *a, ptrdiff_t end, ptrdiff_t by)                            \
    {                                                                                                     \
        for (ptrdiff_t top = end / 2; end > 1;) {                                                         \
            _Bool is_heap = !top;                                                                         \
            T sinking = is_heap ? a[--end * by] : a[--top * by];                                          \
            if (is_heap)                                                                                  \
                a[end * by] = a[0];                                                                       \
            ptrdiff_t at = top;                                                                           \
            for (ptrdiff_t child; at < end / 2; at = child) {                                             \
                child = 2 * at + 1;                                                                       \
                child += child + 1 < end && codir_py_before_##name(a[child * by], a[(child + 1) * by]);   \
                if (!codir_py_before_##name(sinking, a[child * by]))                                      \
                    break;                                                                                \
                a[at * by] = a[child * by];                                                               \
            }                                                                                             \
            a[at * by] = sinking;                                                                         \
        }                                                                                                 \
    }

CODIR_PY_SORT(i8, int8_t)
CODIR_PY_SORT(i16, int16_t)
CODIR_PY_SORT(i32, int32_t)
CODIR_PY_SORT(i64, int64_t)
CODIR_PY_SORT(u8, uint8_t)
CODIR_PY_SORT(u16, uint16_t)
CODIR_PY_SORT(u32, uint32_t)
CODIR_PY_SORT(u64, uint64_t)
CODIR_PY_SORT(f32, float)
CODIR_PY_SORT(f64, double)

#endif
