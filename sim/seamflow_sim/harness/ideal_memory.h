// A memory with a fixed latency and bandwidth, to which the order of accesses makes no difference.
#pragma once
#include <algorithm>
#include <cstring>
#include <deque>
#include <vector>

#include "memory.h"

class IdealMemory : public Memory {
    struct Burst {
        uint64_t offset, due;
        unsigned words, id;
    };

    uint64_t start, latency;
    double bandwidth;  // Bytes a clock, for reads and writes together.
    std::vector<uint8_t> bytes;
    std::deque<Burst> reads, writes, answers;
    double allowance = 0;
    bool reads_first = false;

    bool afford(bool wanted) {
        if (!wanted || allowance < WORD) return false;
        allowance -= WORD;
        return true;
    }

    void read_word(Vcore &core) {
        Burst &burst = reads.front();
        std::memcpy(&core.m_axi_rdata, &bytes[burst.offset], WORD);
        burst.offset += WORD;
        core.m_axi_rid = burst.id;
        core.m_axi_rlast = --burst.words == 0;
        if (!burst.words) reads.pop_front();
    }

    void write_word(Vcore &core, uint64_t now) {
        Burst &burst = writes.front();
        std::memcpy(&bytes[burst.offset], &core.m_axi_wdata, WORD);
        burst.offset += WORD;
        if (--burst.words) return;
        burst.due = now + latency;
        answers.push_back(burst);
        writes.pop_front();
    }

public:
    // It is not filled with zeros, which would hide a read of something that was never written.
    IdealMemory(uint64_t start, uint64_t size, uint64_t latency, double bandwidth)
        : start(start), latency(latency), bandwidth(bandwidth), bytes(size, 0xA5) {}

    void serve(Vcore &core, Counts &counts) override {
        uint64_t now = counts.cycles;
        core.m_axi_arready = core.m_axi_awready = 1;
        if (core.m_axi_arvalid)
            reads.push_back({core.m_axi_araddr - start, now + latency, core.m_axi_arlen + 1u, core.m_axi_arid});
        if (core.m_axi_awvalid)
            writes.push_back({core.m_axi_awaddr - start, 0, core.m_axi_awlen + 1u, core.m_axi_awid});

        // When the bandwidth allows only one of the two, reads and writes take turns.
        allowance = std::min(allowance, 1.0 * WORD) + bandwidth;
        bool read = !reads.empty() && reads.front().due <= now;
        bool write = !writes.empty() && core.m_axi_wvalid;
        if (reads_first) read = afford(read), write = afford(write);
        else write = afford(write), read = afford(read);
        if (read != write) reads_first = write;

        core.m_axi_bvalid = !answers.empty() && answers.front().due <= now;
        if (core.m_axi_bvalid) {
            core.m_axi_bid = answers.front().id;
            answers.pop_front();
        }
        core.m_axi_rvalid = read;
        core.m_axi_wready = write;
        if (read) read_word(core);
        if (write) write_word(core, now);
    }

    void peek(uint64_t address, uint8_t *word) override { std::memcpy(word, &bytes[address - start], WORD); }
};
