// The Verilated machine, or an array of them, with a host on its register port, behind a C API.
#ifdef EACH_PORT
#include "array.h"
using Rig = Array;
#else
#include "board.h"
using Rig = Board;
#endif

#include <chrono>

namespace {

// The slave answers in a few cycles. This bound turns a broken design into an error, not a hang.
constexpr int PATIENCE = 1000;

// Waits for a registered output of the slave, and leaves the handshake's clock edge to the caller.
bool await(Rig *board, const CData &signal)
{
    for (int i = 0; i < PATIENCE && !signal; i++)
        board->tick();
    return signal;
}

} // namespace

#define EXPORT extern "C" __attribute__((visibility("default")))

EXPORT Rig *board_open(uint64_t base, uint8_t *bytes, uint64_t size, unsigned latency)
{
    return new Rig(base, bytes, size, latency);
}

EXPORT void board_close(Rig *board) { delete board; }

// Gives the register's value, or -1 if the slave fails to answer.
EXPORT int64_t board_read(Rig *board, uint32_t offset)
{
    Vmachine &m = *board->machine;
    m.s_axi_araddr = offset;
    m.s_axi_arvalid = 1;
    bool taken = await(board, m.s_axi_arready);
    board->tick();
    m.s_axi_arvalid = 0;
    int64_t value = taken && await(board, m.s_axi_rvalid) && !m.s_axi_rresp ? int64_t(m.s_axi_rdata) : -1;
    board->tick();
    return value;
}

// Gives 0, or -1 if the slave fails to answer.
EXPORT int64_t board_write(Rig *board, uint32_t offset, uint32_t value)
{
    Vmachine &m = *board->machine;
    m.s_axi_awaddr = offset;
    m.s_axi_wdata = value;
    m.s_axi_awvalid = m.s_axi_wvalid = 1;
    bool taken = await(board, m.s_axi_awready) && m.s_axi_wready;
    board->tick();
    m.s_axi_awvalid = m.s_axi_wvalid = 0;
    bool written = taken && await(board, m.s_axi_bvalid) && !m.s_axi_bresp;
    board->tick();
    return written ? 0 : -1;
}

// Runs the clock until the interrupt is raised, or for about `seconds` of real time.
EXPORT bool board_wait(Rig *board, double seconds)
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

#ifdef EACH_PORT

EXPORT void array_add_board(Rig *array, uint8_t *bytes, int64_t half_period, int64_t first_edge)
{
    array->add_board(bytes, half_period, first_edge);
}

EXPORT void array_add_wire(Rig *array, unsigned from, unsigned from_port, unsigned to, unsigned to_port,
    int64_t delay, double errors, uint64_t seed)
{
    array->add_wire(from, from_port, to, to_port, delay, errors, seed);
}

EXPORT void array_cut(Rig *array, unsigned wire, int64_t cycles) { array->cut(wire, cycles); }

#endif

#ifdef WAVES

EXPORT void waves_start(Rig *board, const char *path, uint64_t most_bytes, unsigned period_ns)
{
    board->recorder.start(*board->machine, path, most_bytes, period_ns);
}

EXPORT uint64_t waves_cut_at(Rig *board) { return board->recorder.cut_at; }

// Closes the file, and gives false if a write is known to have failed.
EXPORT bool waves_stop(Rig *board)
{
    board->recorder.stop();
    return !board->recorder.failed;
}

#endif
