// The Verilated top level between its SDRAM and a UART, whose other end is standard input and output.
// Arguments are NAME=NUMBER: `mhz`, `baud`, or one of the SDRAM's limits. SIGUSR1 presses the reset button.
#include "Vboard.h"
#include "sdram.h"

#include <csignal>
#include <cstdio>
#include <deque>
#include <poll.h>
#include <unistd.h>

namespace {

volatile std::sig_atomic_t is_pressed;

// The USB chip's UART, which keeps its own time.
struct Uart {
    double bit_ns = 0, sent_at = 0, heard_at = 0;
    std::deque<uint8_t> unsent;
    std::string heard;
    int sending = -1, bits_heard = -1;
    unsigned hearing = 0;

    bool drive(double now)
    {
        if (sending >= 0 && now >= sent_at + 10 * bit_ns)
            sending = -1, sent_at += 10 * bit_ns;
        else if (sending < 0)
            sent_at = now;
        if (sending < 0 && !unsent.empty())
            sending = (unsent.front() | 0x100) << 1, unsent.pop_front();
        return sending < 0 || sending >> int((now - sent_at) / bit_ns) & 1;
    }

    void sample(bool line, double now, double period)
    {
        if (bits_heard < 0) {
            if (!line)
                bits_heard = 0, heard_at = now - period / 2, hearing = 0;
        } else if (now >= heard_at + (bits_heard + 0.5) * bit_ns) {
            hearing |= unsigned(line) << bits_heard++;
            if (bits_heard == 10)
                heard += char(hearing >> 1), bits_heard = -1;
        }
    }
};

SdramPins pins_of(const Vboard &top)
{
    return {top.sdram_cke, top.sdram_cs_n, top.sdram_ras_n, top.sdram_cas_n, top.sdram_we_n, top.sdram_a,
        top.sdram_ba, top.sdram_dqm, top.sdram_dq__out, top.sdram_dq__en};
}

// Gives false when the input has ended. A board that nobody has spoken to for long stands still.
bool exchange(Uart &uart, bool may_sleep)
{
    if (write(1, uart.heard.data(), uart.heard.size()) < 0)
        return false;
    uart.heard.clear();
    pollfd input{0, POLLIN, 0};
    if (uart.unsent.size() > 64 || poll(&input, 1, may_sleep ? -1 : 0) <= 0)
        return true;
    uint8_t bytes[256];
    ssize_t count = read(0, bytes, sizeof bytes);
    uart.unsent.insert(uart.unsent.end(), bytes, bytes + std::max<ssize_t>(count, 0));
    return count > 0;
}

#ifdef PARTNER
// A second board on the first one's link, half a cycle behind it, with no host.
struct Partner {
    Vboard top;
    Sdram sdram;

    Partner(VerilatedContext &context, const Sdram &like) : top(&context, "partner"), sdram(like)
    {
        top.uart_rx = top.reset_n = 1;
        top.eval();
    }

    static void wire(const Vboard &from, Vboard &to)
    {
        to.link0_rx = from.link0_tx, to.link0_rx_clock = from.link0_tx_clock;
        to.eval();
    }

    void follow(Vboard &first, double now)
    {
        wire(first, top);
        top.oscillator = !first.oscillator;
        top.eval();
        if (top.oscillator) {
            top.sdram_dq = sdram.output.value_or(0xDEAD);
        } else {
            sdram.edge(pins_of(top), now);
            top.sdram_dq = 0xDEAD;
        }
        wire(top, first);
    }
};
#else
struct Partner {
    Partner(VerilatedContext &, const Sdram &) {}
    void follow(Vboard &, double) {}
};
#endif

void run(Sdram &sdram, Uart &uart, double period)
{
    VerilatedContext context;
    context.threads(1);
    Vboard top(&context, "");
    top.uart_rx = top.reset_n = 1;
    top.eval();
    Partner partner(context, sdram);
    uint64_t busy_at = 0;
    for (uint64_t cycle = 1;; cycle++) {
        const double now = double(cycle) * period;
        top.oscillator = 1;
        top.eval();
        partner.follow(top, now);
        const SdramPins pins = pins_of(top);
        const bool was_low = !top.sdram_clk;
        // The chip's 6 ns and the pins' delays are over half a cycle, so data arrives only after that edge.
        top.sdram_dq = sdram.output.value_or(0xDEAD);
        top.uart_rx = uart.drive(now);
        top.oscillator = 0;
        top.eval();
        partner.follow(top, now + period / 2);
        Sdram::require(was_low && top.sdram_clk, "its clock does not rise in the middle of the cycle");
        SdramPins after = pins_of(top);
        Sdram::require(after == pins, "a pin changes at its clock's edge");
        if (top.reset_n)
            sdram.edge(pins, now + period / 2);
        else
            sdram.restart();
        top.sdram_dq = 0xDEAD;
        uart.sample(top.uart_tx, now, period);
        if (cycle % 256)
            continue;
        top.reset_n = !is_pressed;
        if (is_pressed || !uart.unsent.empty() || !uart.heard.empty())
            busy_at = cycle, is_pressed = 0;
        if (!exchange(uart, cycle > busy_at + 100000))
            return;
    }
}

} // namespace

int main(int count, char **arguments)
{
    Sdram sdram;
    auto &given = sdram.limits;
    for (int index = 1; index < count; index++) {
        const std::string argument = arguments[index];
        given[argument.substr(0, argument.find('='))] = std::stod(argument.substr(argument.find('=') + 1));
    }
    std::signal(SIGUSR1, [](int) { is_pressed = 1; });
    Uart uart;
    uart.bit_ns = 1e9 / given.at("baud");
    try {
        run(sdram, uart, 1000 / given.at("mhz"));
    } catch (const std::runtime_error &error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
