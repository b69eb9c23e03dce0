// A 256 Mbit SDR SDRAM, 16 bits wide, that throws at any breach of its datasheet. Times are in nanoseconds.
#pragma once

#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

struct SdramPins {
    unsigned cke, cs_n, ras_n, cas_n, we_n, a, ba, dqm, dq, dq_driven;
    bool operator==(const SdramPins &other) const { return !std::memcmp(this, &other, sizeof other); }
};

class Sdram {
public:
    // Micron's MT48LC16M16A2, in its slowest grade, -75.
    std::map<std::string, double> limits = {
        {"tCK", 10}, {"tRP", 20}, {"tRCD", 20}, {"tRAS", 44}, {"tRASmax", 120e3}, {"tRC", 66}, {"tRFC", 66},
        {"tRRD", 15}, {"tWR", 15}, {"tMRD", 2}, {"tREF", 64e6}, {"power-up", 100e3},
    };

    Sdram() : cells(BANKS * ROWS * COLUMNS)
    {
        std::minstd_rand noise; // what it holds at power-up
        for (auto &cell : cells)
            cell = uint16_t(noise() >> 8);
    }

    // What it drives from shortly after this edge until just after the next.
    std::optional<uint16_t> output;

    void edge(const SdramPins &pins, double time)
    {
        period = time - now, now = time, edges++;
        enum { MODE, REFRESH, PRECHARGE, ACTIVATE, WRITE, READ, STOP, NOTHING };
        unsigned command = pins.cs_n ? NOTHING : pins.ras_n << 2 | pins.cas_n << 1 | pins.we_n;
        require(pins.cke, "CKE is low");
        if (command != NOTHING) {
            require(period >= limit("tCK"), "tCK");
            since(0, "power-up");
            since(refreshed, "tRFC");
            require(!has_mode || edges - mode_edge >= limit("tMRD"), "tMRD");
        }
        Bank &bank = banks[pins.ba];
        switch (command) {
        case MODE: set_mode(pins); break;
        case REFRESH: refresh(); break;
        case PRECHARGE:
            for (Bank &each : banks)
                if (pins.a >> 10 & 1 || &each == &bank)
                    precharge(each);
            break;
        case ACTIVATE: activate(bank, pins.a); break;
        case READ:
        case WRITE:
            require(bank.is_open, "an access to a bank with no open row");
            require(!(pins.a >> 10 & 1), "auto precharge, which this model does not have");
            require(!burst.left, "a burst is cut short");
            since(bank.activated, "tRCD");
            burst = {command == WRITE, &bank, pins.a % COLUMNS, burst_length};
            break;
        case STOP: require(false, "BURST TERMINATE, which this model does not have");
        }
        transfer(pins);
        if (edges % 64 == 0)
            check_deadlines();
    }

    // Its contents are given up, so it need not be refreshed until it has been initialised again.
    void restart() { has_mode = false, refreshes = 0, burst = {}, output = fetched = std::nullopt; }

    static void require(bool holds, const char *rule)
    {
        if (!holds)
            throw std::runtime_error(std::string("SDRAM: ") + rule);
    }

private:
    static constexpr unsigned BANKS = 4, ROWS = 8192, COLUMNS = 512;
    static constexpr double NEVER = -1e18;

    struct Bank {
        bool is_open = true; // unknown until the first precharge
        unsigned row = 0;
        double activated = NEVER, precharged = NEVER, written = NEVER;
    };

    double limit(const char *name) const { return limits.at(name); }
    void since(double event, const char *name) const { require(now - event >= limit(name), name); }

    void require_idle(const Bank &bank) const
    {
        require(!bank.is_open, "a bank is not precharged");
        since(bank.precharged, "tRP");
    }

    void set_mode(const SdramPins &pins)
    {
        for (const Bank &bank : banks)
            require_idle(bank);
        require(refreshes >= 2, "the mode is set before two refreshes");
        require(pins.ba == 0 && (pins.a & ~3u) == 0x20, "a mode other than sequential bursts at CAS latency 2");
        has_mode = true, mode_edge = edges, burst_length = 1 << (pins.a & 3), ready = now, refreshes = 0;
    }

    void refresh()
    {
        for (const Bank &bank : banks)
            require_idle(bank);
        refreshed = now, refreshes++;
    }

    void precharge(Bank &bank)
    {
        if (!bank.is_open)
            return;
        require(!burst.left || burst.bank != &bank, "a burst is cut short");
        since(bank.activated, "tRAS");
        since(bank.written, "tWR");
        bank.is_open = false, bank.precharged = now;
    }

    void activate(Bank &bank, unsigned row)
    {
        require(has_mode, "a row is opened before the mode is set");
        require_idle(bank);
        since(bank.activated, "tRC");
        since(any_activated, "tRRD");
        bank.is_open = true, bank.row = row, bank.activated = any_activated = now;
    }

    void transfer(const SdramPins &pins)
    {
        // It lets go of the bus up to 7 ns after an edge, so the other side must wait for the next.
        require(!pins.dq_driven || !(output || fetched), "both sides drive DQ");
        output = fetched, fetched.reset();
        if (!burst.left)
            return;
        uint16_t &cell = cells[((burst.bank - banks) * ROWS + burst.bank->row) * COLUMNS + burst.column];
        if (burst.writes) {
            uint16_t stored = (pins.dqm & 1 ? 0 : 0x00FF) | (pins.dqm & 2 ? 0 : 0xFF00);
            require((pins.dq_driven & stored) == stored, "nobody drives DQ during a write");
            cell = uint16_t((cell & ~stored) | (pins.dq & stored));
            burst.bank->written = now;
        } else if (!pins.dqm) {
            fetched = cell;
        }
        burst.left--;
        burst.column = (burst.column & -burst_length) | ((burst.column + 1) & (burst_length - 1));
    }

    // A run is far shorter than tREF, so refreshes are held to the even pace that it implies.
    void check_deadlines() const
    {
        require(!has_mode || refreshes + 2 >= (now - ready) / (limit("tREF") / ROWS), "tREF");
        for (const Bank &bank : banks)
            require(!has_mode || !bank.is_open || now - bank.activated <= limit("tRASmax"), "tRASmax");
    }

    std::vector<uint16_t> cells;
    Bank banks[BANKS];
    struct {
        bool writes;
        Bank *bank;
        unsigned column, left;
    } burst{};
    std::optional<uint16_t> fetched;
    double now = 0, period = 0, ready = 0, refreshed = NEVER, any_activated = NEVER;
    uint64_t edges = 0, mode_edge = 0, refreshes = 0;
    unsigned burst_length = 1;
    bool has_mode = false;
};
