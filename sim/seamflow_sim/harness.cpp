// Clocks the Verilated core against a video source and a memory, at the request of rtl.py.
// Arguments: memory address, memory bytes, latency, bytes a clock, a file for waves and its greatest size.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <utility>
#include <vector>

#include "Vtop.h"
#include "Vtop___024root.h"
#include "verilated.h"
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

// Clocks without traffic after which the core has hung. Filling the slowest, widest engine takes fewer.
constexpr uint64_t PATIENCE = 4000000;
// Clocks without a job or a reset after which any engine has run empty, and only marks time.
constexpr uint64_t RUN_EMPTY = 4096;
constexpr unsigned WORD = sizeof(std::declval<Vtop>().m_axi_wdata);

struct Burst {
    uint64_t offset, due;
    unsigned words, id;
};

struct Bench {
    uint64_t memory_address, latency;
    double bandwidth;  // For reads and writes together.
    std::vector<uint8_t> memory;
    VerilatedContext context;
    Vtop top{&context};
    uint64_t cycles = 0, bytes_read = 0, bytes_written = 0, last_traffic = 0, last_job = 0;
    std::deque<Burst> reads, writes, answers;
    double allowance = 0;
    bool reads_first = false;
#if VM_TRACE
    struct LimitedFile : VerilatedVcdFile {
        int64_t room;
        ssize_t write(const char *bytes, ssize_t count) override {
            room -= count;
            return VerilatedVcdFile::write(bytes, count);
        }
    } file;
    VerilatedVcdC waves{&file};
#endif

    [[noreturn]] void fail(const char *what) {
        std::fprintf(stderr, "the simulated core %s at clock %llu\n", what, (unsigned long long)cycles);
#if VM_TRACE
        waves.close();
#endif
        std::exit(1);
    }

    void accept(std::deque<Burst> &queue, uint64_t address, unsigned length, unsigned id) {
        uint64_t offset = address - memory_address, bytes = (length + 1) * WORD;
        if (address < memory_address || offset + bytes > memory.size()) fail("reached outside its memory");
        if (address % 4096 + bytes > 4096) fail("crossed 4 KB in a burst");
        queue.push_back({offset, cycles + latency, length + 1, id});
    }

    bool afford(bool wanted) {
        if (!wanted || allowance < WORD) return false;
        allowance -= WORD;
        last_traffic = cycles;
        return true;
    }

    // The core's outputs depend on its registers alone, so they can be read before the inputs are set.
    void serve_memory() {
        allowance = std::min(allowance, 1.0 * WORD) + bandwidth;
        if (top.m_axi_arvalid) accept(reads, top.m_axi_araddr, top.m_axi_arlen, top.m_axi_arid);
        if (top.m_axi_awvalid) accept(writes, top.m_axi_awaddr, top.m_axi_awlen, top.m_axi_awid);
        bool read = !reads.empty() && reads.front().due <= cycles;
        bool write = !writes.empty() && top.m_axi_wvalid;
        if (reads_first) read = afford(read), write = afford(write);
        else write = afford(write), read = afford(read);
        if (read != write) reads_first = write;

        top.m_axi_rvalid = read;
        top.m_axi_wready = write;
        if (read) {
            Burst &burst = reads.front();
            std::memcpy(&top.m_axi_rdata, &memory[burst.offset], WORD);
            top.m_axi_rid = burst.id;
            top.m_axi_rlast = --burst.words == 0;
            burst.offset += WORD, bytes_read += WORD;
            if (!burst.words) reads.pop_front();
        }
        top.m_axi_bvalid = !answers.empty() && answers.front().due <= cycles;
        if (top.m_axi_bvalid) top.m_axi_bid = answers.front().id, answers.pop_front();
        if (write) {
            Burst &burst = writes.front();
            std::memcpy(&memory[burst.offset], &top.m_axi_wdata, WORD);
            burst.offset += WORD, bytes_written += WORD;
            burst.due = cycles + latency;
            if (!--burst.words) answers.push_back(burst), writes.pop_front();
        }
    }

    // The engine is most of the logic, and idle while the first frames arrive. Waves still show its clock.
    void rest_engine() {
        auto &root = *top.rootp;
        if (root.seamflow_core__DOT__engine__DOT__job___05Fvalid) last_job = cycles;
        root.seamflow_core__DOT__engine__DOT__clk__VforceVal = 0;
        root.seamflow_core__DOT__engine__DOT__clk__VforceEn = !VM_TRACE && cycles - last_job > RUN_EMPTY;
    }

    void tick() {
        serve_memory();
        rest_engine();
        for (int clock : {0, 1}) {
            top.clk = clock;
            top.eval();
#if VM_TRACE
            if (file.room > 0) waves.dump(10000 * cycles + 5000 * clock);
#endif
        }
        cycles++;
    }

    void await(const CData &flag) {
        last_traffic = cycles;
        while (!flag) {
            if (cycles - last_traffic > PATIENCE + latency) fail("hung");
            tick();
        }
    }

    void handshake(CData &ours, const CData &theirs) {
        ours = 1;
        await(theirs);
        tick();
        ours = 0;
    }

    void send(uint64_t beats, uint64_t row_beats) {
        std::vector<uint16_t> video(beats);
        if (std::fread(video.data(), 2, beats, stdin) != beats) fail("lost its video");
        for (uint64_t beat = 0; beat < beats; beat++) {
            top.s_axis_tdata = video[beat];
            top.s_axis_tuser = beat == 0;
            top.s_axis_tlast = (beat + 1) % row_beats == 0;
            handshake(top.s_axis_tvalid, top.s_axis_tready);
        }
    }

    void serve(uint64_t command, uint64_t first, uint64_t second) {
        if (command == 'r') {
            top.s_axil_araddr = first;
            handshake(top.s_axil_arvalid, top.s_axil_arready);
            handshake(top.s_axil_rready, top.s_axil_rvalid);
        } else if (command == 'w') {
            top.s_axil_awaddr = first, top.s_axil_wdata = second, top.s_axil_awvalid = 1;
            handshake(top.s_axil_wvalid, top.s_axil_wready);
            top.s_axil_awvalid = 0;
            handshake(top.s_axil_bready, top.s_axil_bvalid);
        } else if (command == 'm') {
            if (first < memory_address || first - memory_address + second > memory.size())
                fail("was asked for bytes outside its memory");
            std::fwrite(&memory[first - memory_address], 1, second, stdout);
        } else if (command == 'v') {
            send(first, second);
        } else {
            await(top.irq);
        }
        uint64_t reply[] = {top.s_axil_rdata, cycles, bytes_read, bytes_written};
        std::fwrite(reply, sizeof reply, 1, stdout);
        std::fflush(stdout);
    }
};

int main(int, char **arguments) {
    auto number = [&](int index) { return std::strtoull(arguments[index], nullptr, 10); };
    // Not zeros, which would hide a read of something that was never written.
    Bench bench{number(1), number(3), std::atof(arguments[4]), std::vector<uint8_t>(number(2), 0xA5)};
    Vtop &top = bench.top;
#if VM_TRACE
    bench.context.traceEverOn(true);
    top.trace(&bench.waves, 99);
    bench.file.room = number(6);
    bench.waves.open(arguments[5]);
#endif
    top.m_axi_arready = top.m_axi_awready = top.rst = 1;
    top.s_axil_wstrb = 0xF;
    bench.tick();
    top.rst = 0;
    for (uint64_t request[3]; std::fread(request, sizeof request, 1, stdin);)
        bench.serve(request[0], request[1], request[2]);
    top.final();
}
