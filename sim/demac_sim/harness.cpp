// The Verilated machine with its clock, its global memory and a host on its register port, behind a C API.
#include "Vmachine.h"
#include "axi_memory.h"
#include "recorder.h"

#include <chrono>
#include <memory>

namespace {

// The slave answers in a few cycles. This bound turns a broken design into an error, not a hang.
constexpr int PATIENCE = 1000;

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

    void tick()
    {
        machine->aclk = 0;
        machine->eval();
        recorder.edge();
        memory.sample(*machine);
        machine->aclk = 1;
        machine->eval();
        recorder.edge();
        memory.drive(*machine);
    }

    // Waits for a registered output of the slave, and leaves the handshake's clock edge to the caller.
    bool await(const CData &signal)
    {
        for (int i = 0; i < PATIENCE && !signal; i++)
            tick();
        return signal;
    }
};

} // namespace

#define EXPORT extern "C" __attribute__((visibility("default")))

EXPORT Board *board_open(uint64_t base, uint8_t *bytes, uint64_t size, unsigned latency)
{
    return new Board(base, bytes, size, latency);
}

EXPORT void board_close(Board *board)
{
    board->machine->final();
    delete board;
}

// Gives the register's value, or -1 if the slave fails to answer.
EXPORT int64_t board_read(Board *board, uint32_t offset)
{
    Vmachine &m = *board->machine;
    m.s_axi_araddr = offset;
    m.s_axi_arvalid = 1;
    bool taken = board->await(m.s_axi_arready);
    board->tick();
    m.s_axi_arvalid = 0;
    int64_t value = taken && board->await(m.s_axi_rvalid) && !m.s_axi_rresp ? int64_t(m.s_axi_rdata) : -1;
    board->tick();
    return value;
}

// Gives 0, or -1 if the slave fails to answer.
EXPORT int64_t board_write(Board *board, uint32_t offset, uint32_t value)
{
    Vmachine &m = *board->machine;
    m.s_axi_awaddr = offset;
    m.s_axi_wdata = value;
    m.s_axi_awvalid = m.s_axi_wvalid = 1;
    bool taken = board->await(m.s_axi_awready) && m.s_axi_wready;
    board->tick();
    m.s_axi_awvalid = m.s_axi_wvalid = 0;
    bool written = taken && board->await(m.s_axi_bvalid) && !m.s_axi_bresp;
    board->tick();
    return written ? 0 : -1;
}

// Runs the clock until the interrupt is raised, or for about `seconds` of real time.
EXPORT bool board_wait(Board *board, double seconds)
{
    using Clock = std::chrono::steady_clock;
    const auto deadline = Clock::now() + std::chrono::duration<double>(seconds);
    do {
        for (int i = 0; i < 128; i++) {
            board->tick();
            if (board->machine->irq)
                return true;
        }
    } while (Clock::now() < deadline);
    return false;
}

#ifdef WAVES

EXPORT void waves_start(Board *board, const char *path, uint64_t most_bytes, unsigned period_ns)
{
    board->recorder.start(*board->machine, path, most_bytes, period_ns);
}

EXPORT uint64_t waves_cut_at(Board *board) { return board->recorder.cut_at; }

// Closes the file, and gives false if a write is known to have failed.
EXPORT bool waves_stop(Board *board)
{
    board->recorder.stop();
    return !board->recorder.failed;
}

#endif
