// One Verilated machine with its global memory.
#pragma once

#include "Vmachine.h"
#include "axi_memory.h"
#include "recorder.h"

#include <memory>

struct Board {
    VerilatedContext context;
    std::unique_ptr<Vmachine> machine;
    AxiMemory memory;
    Recorder recorder{context};

    Board(uint64_t base, uint8_t *bytes, uint64_t size, unsigned latency) : memory(base, bytes, size, latency)
    {
        context.threads(1);
        machine = std::make_unique<Vmachine>(&context, "");
        machine->s_axi_wstrb = 15;
        machine->s_axi_bready = machine->s_axi_rready = 1;
        machine->aresetn = 0;
        for (int i = 0; i < 4; i++)
            tick();
        machine->aresetn = 1;
    }

    ~Board() { machine->final(); }

    void fall()
    {
        machine->aclk = 0;
        machine->eval();
        recorder.edge();
        memory.sample(*machine);
    }

    void rise()
    {
        machine->aclk = 1;
        machine->eval();
        recorder.edge();
        memory.drive(*machine);
    }

    void tick()
    {
        fall();
        rise();
    }
};
