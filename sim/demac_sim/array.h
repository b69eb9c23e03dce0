// Boards with clocks of their own, joined at their pins by wires that take time and may flip bits.
//
// The host is attached to the first, which this is. Times are in femtoseconds.
#pragma once

#include "board.h"

#include <cmath>
#include <deque>
#include <random>
#include <vector>

class Array : public Board {
public:
    Array(uint64_t base, uint8_t *bytes, uint64_t size, unsigned latency)
        : Board(base, bytes, size, latency), base(base), size(size), latency(latency)
    {
    }

    // The first call describes this board.
    void add_board(uint8_t *bytes, int64_t half_period, int64_t first_edge)
    {
        if (!members.empty())
            others.push_back(std::make_unique<Board>(base, bytes, size, latency));
        members.push_back({members.empty() ? this : others.back().get(), half_period, first_edge});
    }

    // One way of a cable. Each of its data bits is wrong with the probability `errors`.
    void add_wire(unsigned from, unsigned from_port, unsigned to, unsigned to_port, int64_t delay, double errors,
        uint64_t seed)
    {
        const Pins near = pins_of(*members[from].board->machine, from_port);
        const Pins far = pins_of(*members[to].board->machine, to_port);
        Wire &wire = wires.emplace_back(Wire{near.tx, far.clock, far.rx, delay, errors, std::mt19937_64(seed)});
        wire.sound_bits = wire.draw();
        members[from].leaving.push_back(&wire);
        members[to].arriving.push_back(&wire);
    }

    // The wire carries nothing from so many of the first board's cycles on. A negative number mends it.
    void cut(unsigned wire, int64_t cycles)
    {
        const Member &first = members[0];
        const bool ever = cycles >= 0 && cycles < NEVER / 4 / first.half_period;
        wires[wire].cut_at = ever ? first.edge + 2 * cycles * first.half_period : NEVER;
    }

    // Runs every board up to this one's next rising edge.
    void tick()
    {
        for (;;) {
            Member *next = &members[0];
            for (Member &member : members)
                next = member.edge < next->edge ? &member : next;
            if (step(*next) && next == &members[0])
                break;
        }
        // Only differences matter, and a long run must not overflow.
        if (members[0].edge > NEVER / 2)
            rewind(members[0].edge);
    }

private:
    static constexpr int64_t NEVER = INT64_MAX;

    struct Pins {
        CData *tx, *clock, *rx;
    };

    struct Change {
        int64_t at;
        uint8_t clock, data;
    };

    struct Wire {
        CData *tx, *clock, *rx;
        int64_t delay;
        double errors;
        std::mt19937_64 random;
        uint64_t sound_bits = 0;
        int64_t cut_at = NEVER;
        uint8_t data = 0;
        std::deque<Change> changes = {};

        // How many bits come before the next wrong one.
        uint64_t draw()
        {
            const double uniform = double((random() >> 11) + 1) / 0x1p53;
            return errors > 0 ? uint64_t(std::fmin(std::log(uniform) / std::log1p(-errors), 1e18)) : UINT64_MAX;
        }

        // The sender's clock travels inverted, so it rises in the middle of a symbol.
        void send(int64_t now, bool rose)
        {
            if (rose) {
                data = *tx;
                for (; sound_bits < LANES; sound_bits += 1 + draw())
                    data ^= 1 << sound_bits;
                sound_bits -= LANES;
            }
            if (now < cut_at)
                changes.push_back({now + delay, !rose, data});
        }

        bool is_due(int64_t now) const { return !changes.empty() && changes.front().at <= now; }
    };

    struct Member {
        Board *board;
        int64_t half_period, edge;
        std::vector<Wire *> leaving = {}, arriving = {};
    };

    static Pins pins_of(Vmachine &m, unsigned port)
    {
#define PINS(n) {&m.link##n##_tx, &m.link##n##_clock, &m.link##n##_rx},
        return std::vector<Pins>{EACH_PORT}.at(port);
    }

    // A board is evaluated only at its own edges. The edges that have come over its wires since the last one
    // are applied with it, in order. Nothing on the board could have seen them any sooner.
    static bool step(Member &member)
    {
        Board &board = *member.board;
        for (bool more = true; more;) {
            more = false;
            for (Wire *wire : member.arriving)
                if (wire->is_due(member.edge)) {
                    *wire->clock = wire->changes.front().clock, *wire->rx = wire->changes.front().data;
                    wire->changes.pop_front();
                    more |= wire->is_due(member.edge);
                }
            if (more)
                board.machine->eval();
        }
        const bool rises = !board.machine->aclk;
        rises ? board.rise() : board.fall();
        for (Wire *wire : member.leaving)
            wire->send(member.edge, rises);
        member.edge += member.half_period;
        return rises;
    }

    void rewind(int64_t by)
    {
        for (Member &member : members)
            member.edge -= by;
        for (Wire &wire : wires) {
            wire.cut_at = wire.cut_at == NEVER ? NEVER : std::max(wire.cut_at - by, -NEVER / 2);
            for (Change &change : wire.changes)
                change.at -= by;
        }
    }

    const uint64_t base, size;
    const unsigned latency;
    std::vector<std::unique_ptr<Board>> others;
    std::vector<Member> members;
    std::deque<Wire> wires;
};
