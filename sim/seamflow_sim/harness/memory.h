// What the harness asks of a model of memory.
#pragma once
#include "core.h"

// Running totals. They are sent to rtl.py as they are, so they match its `Counts` field by field.
struct Counts {
    uint64_t cycles, idle_cycles;
    uint64_t bytes_read, bytes_written;
    uint64_t read_bursts, write_bursts;
    uint64_t read_runs, write_runs, rows_opened;
};

struct Memory {
    virtual ~Memory() = default;
    // Play the AXI slave for one clock. The core's outputs depend on its registers alone, so a model can
    // read them and set the core's inputs before the core is clocked.
    virtual void serve(Vcore &core, Counts &counts) = 0;
    // Copy out the word at a byte address, in no simulated time.
    virtual void peek(uint64_t address, uint8_t *word) = 0;
};
