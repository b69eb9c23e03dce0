// As loops.c, with vectors, references, methods and a template.
#include <algorithm>
#include <cstdio>
#include <vector>

struct Pair {
    float a, b;

    Pair operator+(const Pair &other) const { return {a + other.a, b + other.b}; }
    void scale(const float &by) { a *= by, b *= by; }
};

template <typename T> class Signal {
    std::vector<T> samples;

public:
    explicit Signal(int count) : samples(count, T{1, SECOND}) {}

    float blend(const std::vector<T> &other, float gain)
    {
        float peak = 0;
        for (std::size_t i = 0; i < samples.size(); i++) { /* pieces */
            T sum = samples[i] + other[i] + T{0.1f, 0.2f};
            sum.scale(gain);
            samples[i] = sum;
            samples[i].scale(other[i].a);
            peak = std::max(peak, sum.b);
        }
        return peak + samples.back().a;
    }
};

int main()
{
    std::vector<Pair> ramp(300);
    for (int i = 0; i < 300; i++)
        ramp[i] = {i / 7.0f, i % 17 / 3.0f};
    Signal<Pair> signal(300);
    std::printf("%a\n", signal.blend(ramp, 1.1f));
    std::printf("%a\n", signal.blend(ramp, 0.3f));
}
