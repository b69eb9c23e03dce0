// Global memory as an AXI4 slave with a fixed latency, and one beat a cycle each way.
//
// A read sees memory as it is when the read is accepted, and a write lands only with its response. So a master
// that lets a read overtake a write gets stale data here, as it would from a real controller.
#pragma once

#include <cstdint>
#include <cstring>
#include <deque>

class AxiMemory {
public:
    AxiMemory(uint64_t base, uint8_t *bytes, uint64_t size, unsigned latency)
        : base(base), bytes(bytes), size(size), latency(latency)
    {
    }

    // Takes the transfers that the coming clock edge completes.
    template <class Master> void sample(const Master &m)
    {
        if (m.m_axi_rvalid && m.m_axi_rready)
            beats.pop_front();
        if (m.m_axi_bvalid && m.m_axi_bready) {
            land(addresses.front().address, data.front());
            addresses.pop_front();
            data.pop_front();
        }
        if (m.m_axi_arvalid && m.m_axi_arready)
            read(m.m_axi_araddr, m.m_axi_arlen + 1);
        if (m.m_axi_awvalid && m.m_axi_awready)
            addresses.push_back({now + latency, m.m_axi_awaddr});
        if (m.m_axi_wvalid && m.m_axi_wready)
            data.push_back({m.m_axi_wdata, m.m_axi_wstrb});
    }

    // Sets the slave's outputs for the next cycle.
    template <class Master> void drive(Master &m)
    {
        now++;
        m.m_axi_arready = m.m_axi_awready = m.m_axi_wready = 1;
        m.m_axi_rvalid = !beats.empty() && beats.front().due <= now;
        if (m.m_axi_rvalid) {
            m.m_axi_rdata = beats.front().value;
            m.m_axi_rlast = beats.front().last;
            m.m_axi_rresp = beats.front().response;
        }
        m.m_axi_bvalid = !addresses.empty() && !data.empty() && addresses.front().due <= now;
        if (m.m_axi_bvalid)
            m.m_axi_bresp = holds(addresses.front().address) ? OKAY : DECODE_ERROR;
    }

private:
    enum Response : uint8_t { OKAY = 0, DECODE_ERROR = 3 };
    struct Beat {
        uint64_t due, value;
        bool last;
        Response response;
    };
    struct Address {
        uint64_t due, address;
    };
    struct Data {
        uint64_t value;
        uint8_t strobes;
    };

    bool holds(uint64_t address) const { return address % 8 == 0 && address - base <= size - 8; }

    void read(uint64_t address, unsigned length)
    {
        const bool crosses_page = address / 4096 != (address + 8 * length - 1) / 4096;
        for (unsigned i = 0; i < length; i++, address += 8) {
            Beat beat{now + latency, 0, i + 1 == length, holds(address) && !crosses_page ? OKAY : DECODE_ERROR};
            if (beat.response == OKAY)
                std::memcpy(&beat.value, bytes + (address - base), 8);
            beats.push_back(beat);
        }
    }

    void land(uint64_t address, const Data &written)
    {
        for (int i = 0; i < 8 && holds(address); i++)
            if (written.strobes >> i & 1)
                bytes[address - base + i] = written.value >> 8 * i;
    }

    const uint64_t base;
    uint8_t *const bytes;
    const uint64_t size;
    const unsigned latency;
    uint64_t now = 0;
    std::deque<Beat> beats;
    std::deque<Address> addresses;
    std::deque<Data> data;
};
