// Writes a model's signals to a waveform. WAVES_FST or WAVES_VCD picks the format; without one it is nothing.
#pragma once

#include "Vmachine.h"

#if defined(WAVES_FST) || defined(WAVES_VCD)
#define WAVES

#include <memory>
#include <string>
#include <sys/stat.h>

#ifdef WAVES_FST
#include "verilated_fst_c.h"

// It keeps quiet about a write that fails, so the host checks the finished file.
struct Writer {
    VerilatedFstC trace;

    bool failed() const { return false; }
};
#else
#include "verilated_vcd_c.h"

#include <cerrno>

// Verilator would abort the process if it heard of a write that failed.
struct Writer : VerilatedVcdFile {
    bool lost = false;
    VerilatedVcdC trace{this};

    bool failed() const { return lost; }

    ssize_t write(const char *bytes, ssize_t size) override
    {
        ssize_t written = lost ? size : VerilatedVcdFile::write(bytes, size);
        if (written < 0 && errno != EINTR)
            lost = true;
        return lost ? size : written;
    }
};
#endif

class Recorder {
public:
    // How many cycles were recorded, if the file has reached its limit.
    uint64_t cut_at = 0;
    bool failed = false;

    explicit Recorder(VerilatedContext &context) { context.traceEverOn(true); }

    void start(Vmachine &machine, const char *file, uint64_t bytes, unsigned period_ns)
    {
        path = file;
        most_bytes = bytes;
        half_period = period_ns / 2;
        writer = std::make_unique<Writer>();
        machine.trace(&writer->trace, ALL_LEVELS);
        writer->trace.open(file);
        if (!writer->trace.isOpen()) {
            failed = true;
            writer.reset();
        }
    }

    // Records the state after a clock edge.
    void edge()
    {
        if (!writer)
            return;
        writer->trace.dump(edges++ * half_period);
        if (edges % (2 * CYCLES_PER_LOOK))
            return;
        writer->trace.flush();
        struct stat file;
        if (!stat(path.c_str(), &file) && uint64_t(file.st_size) >= most_bytes)
            cut_at = edges / 2;
        if (cut_at || writer->failed())
            stop();
    }

    void stop()
    {
        if (!writer)
            return;
        writer->trace.close();
        failed = writer->failed();
        writer.reset();
    }

private:
    static constexpr int ALL_LEVELS = 99;
    static constexpr uint64_t CYCLES_PER_LOOK = 1024;

    std::unique_ptr<Writer> writer;
    std::string path;
    uint64_t most_bytes = 0, half_period = 0, edges = 0;
};

#else

struct Recorder {
    explicit Recorder(VerilatedContext &) {}
    void edge() {}
};

#endif
