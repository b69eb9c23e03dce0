// Streams operations through one block of the rig in rig.py, as fast as it takes them.
#include <cstddef>
#include <cstdint>

#include "Vrig.h"

// Gives 0 if the block stops taking operations.
extern "C" int run(int block, int latency, int operation, int funct3, int option, size_t count,
                   const uint32_t *a, const uint32_t *b, uint64_t *results)
{
    Vrig rig;
    auto edge = [&] {
        rig.clocks = 0;
        rig.eval();
        rig.clocks = 1 << block;
        rig.eval();
    };
    rig.block = block;
    rig.operation = operation;
    rig.funct3 = funct3;
    rig.option = option;
    for (size_t i = 0; i < count + latency; i++) {
        if (i < count)
            rig.a = a[i], rig.b = b[i];
        for (int waited = 0; i && !rig.ready; waited++) {
            if (waited == 80)
                return 0;
            edge();
        }
        edge();
        if (i >= size_t(latency))
            results[i - latency] = rig.result;
    }
    return 1;
}
