/* The gravitational pull on each of N bodies. The inner loop goes over the sums, so none waits for itself. */
#include <codir.h>
#include <math.h>

enum { N = 128 };

typedef struct {
    float x, y, z, mass;
} body;

typedef struct {
    float x, y, z;
} vector;

#pragma codir tp in(bodies[0:N]) out(pulls[0:N]) on(accelerator)
void nbody(const body *bodies, vector *pulls, codir_slot done)
{
    vector sums[N];
    for (int i = 0; i < N; i++)
        sums[i] = (vector){0, 0, 0};
    for (int j = 0; j < N; j++)
        for (int i = 0; i < N; i++) {
            float x = bodies[j].x - bodies[i].x, y = bodies[j].y - bodies[i].y, z = bodies[j].z - bodies[i].z;
            float squared = x * x + y * y + z * z + 0.01f;
            float scale = bodies[j].mass / (squared * sqrtf(squared));
            sums[i].x += x * scale;
            sums[i].y += y * scale;
            sums[i].z += z * scale;
        }
    for (int i = 0; i < N; i++)
        pulls[i] = sums[i];
    SIGNAL(done);
}
