// N-body: every body pulls on every other, and all move on by a short step.
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <vector>

constexpr int BODIES = 160, STEPS = 2;
constexpr float SOFTENING = 0.01f, STEP = 0.01f;

struct Vector {
    float x, y, z;

    Vector operator-(const Vector &other) const { return {x - other.x, y - other.y, z - other.z}; }
    Vector operator*(float scale) const { return {x * scale, y * scale, z * scale}; }
    float squared() const { return x * x + y * y + z * z; }

    void operator+=(const Vector &other)
    {
        x += other.x;
        y += other.y;
        z += other.z;
    }
};

struct Body {
    Vector position;
    float mass;
};

static void attract(const std::vector<Body> &bodies, std::vector<Vector> &accelerations)
{
    const int count = bodies.size();
    for (int i = 0; i < count; i++) {
        Vector sum = {0, 0, 0};
        for (int j = 0; j < count; j++) {
            Vector gap = bodies[j].position - bodies[i].position;
            float squared = gap.squared() + SOFTENING;
            sum += gap * (bodies[j].mass / (squared * std::sqrt(squared)));
        }
        accelerations[i] = sum;
    }
}

// From -1 up to 1.
static float uniform(uint32_t &state)
{
    state = state * 1664525u + 1013904223u;
    return (state >> 8) / 8388608.0f - 1;
}

int main()
{
    uint32_t state = 1687;
    std::vector<Body> bodies(BODIES);
    std::vector<Vector> velocities(BODIES), accelerations(BODIES);
    for (Body &body : bodies)
        body = {{uniform(state), uniform(state), uniform(state)}, 1.5f + uniform(state)};

    for (int step = 0; step < STEPS; step++) {
        attract(bodies, accelerations);
        for (int i = 0; i < BODIES; i++) {
            velocities[i] += accelerations[i] * STEP;
            bodies[i].position += velocities[i] * STEP;
        }
    }

    float energy = 0;
    uint32_t checksum = 0;
    for (int i = 0; i < BODIES; i++) {
        energy += 0.5f * bodies[i].mass * velocities[i].squared();
        uint32_t bits[3];
        std::memcpy(bits, &velocities[i], sizeof bits);
        for (uint32_t word : bits)
            checksum = checksum * 31 + word;
    }
    std::printf("kinetic energy %.4f\nchecksum %08x\n", energy, unsigned(checksum));
    return 0;
}
