// Clocks the Verilated core against a video source and a memory, at the request of rtl.py.
#include <deque>
#include <memory>
#include <vector>

#if WITH_DRAM
#include "dram.h"
#else
#include "ideal_memory.h"
#endif
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

// Clocks without traffic after which the core has hung. Filling the slowest, widest engine takes fewer.
constexpr uint64_t PATIENCE = 4000000;

// The command line. Only the ideal memory has a latency and a bandwidth.
struct Arguments {
    uint64_t memory_address, memory_bytes, latency;
    double bandwidth;
    const char *waves;
    uint64_t waves_limit, beat_bytes;
};

// What rtl.py asks for. The meaning of the two numbers depends on the command.
struct Request {
    uint64_t command, first, second;
};

// A source that offers a beat in every clock for as long as it has frames queued, but rests after each row.
class VideoSource {
    struct Frame {
        std::vector<uint16_t> beats;
        uint64_t row_beats;
    };
    std::deque<Frame> frames;
    uint64_t beat = 0, resting = 0;

public:
    uint64_t row_gap = 0;  // Clocks of rest.

    bool empty() const { return frames.empty(); }

    void queue(std::vector<uint16_t> beats, uint64_t row_beats) {
        frames.push_back({std::move(beats), row_beats});
    }

    // Drive the port for one clock, and say whether the core takes a beat in it.
    bool serve(Vcore &core) {
        core.s_axis_tvalid = !empty() && !resting;
        if (resting) resting--;
        if (!core.s_axis_tvalid) return false;
        const Frame &frame = frames.front();
        core.s_axis_tdata = frame.beats[beat];
        core.s_axis_tuser = beat == 0;
        core.s_axis_tlast = (beat + 1) % frame.row_beats == 0;
        if (!core.s_axis_tready) return false;
        if (core.s_axis_tlast) resting = row_gap;
        if (++beat == frame.beats.size()) {
            frames.pop_front();
            beat = 0;
        }
        return true;
    }
};

// A sink for the result stream that takes a beat in every clock.
class ResultSink {
    std::deque<uint8_t> bytes;  // Each beat's tdata, and then its tuser and tlast in a byte.

public:
    uint64_t beat_bytes = 0;

    uint64_t beats() const { return bytes.size() / (beat_bytes + 1); }

    void discard() { bytes.clear(); }

    // Say whether the core gives a beat in this clock.
    bool serve(Vcore &core) {
        core.m_axis_tready = 1;
        if (!core.m_axis_tvalid) return false;
        auto data = reinterpret_cast<const uint8_t *>(&core.m_axis_tdata);
        bytes.insert(bytes.end(), data, data + beat_bytes);
        bytes.push_back(core.m_axis_tuser | core.m_axis_tlast << 2);
        return true;
    }

    void hand_over(uint64_t count) {
        auto end = bytes.begin() + count * (beat_bytes + 1);
        std::vector<uint8_t> oldest(bytes.begin(), end);
        bytes.erase(bytes.begin(), end);
        std::fwrite(oldest.data(), 1, oldest.size(), stdout);
    }
};

class Bench {
    Arguments arguments;
    VerilatedContext context;
    Vcore core{&context};
    std::unique_ptr<Memory> memory;
    VideoSource video;
    ResultSink sink;
    EngineRest engine_rest;
    Counts counts{};
    uint64_t last_traffic = 0, unanswered_bursts = 0;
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
        std::fprintf(stderr, "the simulated core %s at clock %llu\n", what, (unsigned long long)counts.cycles);
#if VM_TRACE
        waves.close();
#endif
        std::exit(1);
    }

    bool in_memory(uint64_t address, uint64_t bytes) const {
        uint64_t start = arguments.memory_address;
        return address >= start && address + bytes <= start + arguments.memory_bytes;
    }

    void check_burst(uint64_t address, unsigned last_word) {
        uint64_t bytes = (last_word + 1) * WORD;
        if (!in_memory(address, bytes)) fail("reached outside its memory");
        if (address % 4096 + bytes > 4096) fail("crossed 4 KB in a burst");
    }

    void count_traffic() {
        bool starts_read = core.m_axi_arvalid && core.m_axi_arready;
        bool starts_write = core.m_axi_awvalid && core.m_axi_awready;
        bool reads = core.m_axi_rvalid;
        bool writes = core.m_axi_wvalid && core.m_axi_wready;
        counts.read_bursts += starts_read;
        counts.write_bursts += starts_write;
        counts.bytes_read += reads * WORD;
        counts.bytes_written += writes * WORD;
        unanswered_bursts += starts_read + starts_write;
        counts.idle_cycles += unanswered_bursts == 0;
        unanswered_bursts -= (reads && core.m_axi_rlast) + core.m_axi_bvalid;
        if (reads || writes) last_traffic = counts.cycles;
    }

    void tick() {
        if (core.m_axi_arvalid) check_burst(core.m_axi_araddr, core.m_axi_arlen);
        if (core.m_axi_awvalid) check_burst(core.m_axi_awaddr, core.m_axi_awlen);
        memory->serve(core, counts);
        count_traffic();
        if (video.serve(core)) last_traffic = counts.cycles;
        if (sink.serve(core)) last_traffic = counts.cycles;
        if (!VM_TRACE) engine_rest.update(core);  // Waves should show the engine's clock as it really is.
        for (int clock : {0, 1}) {
            core.clk = clock;
            core.eval();
#if VM_TRACE
            if (file.room > 0) waves.dump(10000 * counts.cycles + 5000 * clock);
#endif
        }
        counts.cycles++;
    }

    template <class Condition> void run_until(Condition met) {
        last_traffic = counts.cycles;
        while (!met()) {
            if (counts.cycles - last_traffic > PATIENCE + arguments.latency) fail("hung");
            tick();
        }
    }

    void handshake(CData &ours, const CData &theirs) {
        ours = 1;
        run_until([&] { return theirs; });
        tick();
        ours = 0;
    }

    void read_register(uint64_t offset) {
        core.s_axil_araddr = offset;
        handshake(core.s_axil_arvalid, core.s_axil_arready);
        handshake(core.s_axil_rready, core.s_axil_rvalid);
    }

    void write_register(uint64_t offset, uint64_t value) {
        core.s_axil_awaddr = offset;
        core.s_axil_wdata = value;
        core.s_axil_wstrb = 0xF;
        core.s_axil_awvalid = 1;
        handshake(core.s_axil_wvalid, core.s_axil_wready);
        core.s_axil_awvalid = 0;
        handshake(core.s_axil_bready, core.s_axil_bvalid);
    }

    void read_memory(uint64_t address, uint64_t count) {
        if (!in_memory(address, count)) fail("was asked for bytes outside its memory");
        uint64_t skipped = address % WORD;
        std::vector<uint8_t> bytes(skipped + count + WORD);
        for (uint64_t done = 0; done < skipped + count; done += WORD)
            memory->peek(address - skipped + done, &bytes[done]);
        std::fwrite(&bytes[skipped], 1, count, stdout);
    }

    void queue_frame(uint64_t beat_count, uint64_t row_beats) {
        std::vector<uint16_t> beats(beat_count);
        if (std::fread(beats.data(), 2, beat_count, stdin) != beat_count) fail("lost its video");
        video.queue(std::move(beats), row_beats);
    }

public:
    explicit Bench(const Arguments &arguments) : arguments(arguments) {
#if WITH_DRAM
        memory = std::make_unique<Dram>(context);
#else
        memory = std::make_unique<IdealMemory>(
            arguments.memory_address, arguments.memory_bytes, arguments.latency, arguments.bandwidth);
#endif
#if VM_TRACE
        context.traceEverOn(true);
        core.trace(&waves, 99);
        file.room = arguments.waves_limit;
        waves.open(arguments.waves);
#endif
        sink.beat_bytes = arguments.beat_bytes;
        core.rst = 1;
        tick();
        core.rst = 0;
    }

    ~Bench() { core.final(); }

    // The reply is any bytes that were asked for, the last register that was read, and the counts.
    void serve(const Request &request) {
        switch (request.command) {
        case 'r': read_register(request.first); break;
        case 'w': write_register(request.first, request.second); break;
        case 'm': read_memory(request.first, request.second); break;
        case 'q': queue_frame(request.first, request.second); break;
        case 'v': run_until([&] { return video.empty(); }); break;
        case 'g': video.row_gap = request.first; break;
        case 's':
            run_until([&] { return sink.beats() >= request.first; });
            sink.hand_over(request.first);
            break;
        case 'd': sink.discard(); break;
        case 'i': run_until([&] { return core.irq; }); break;
        }
        uint64_t register_value = core.s_axil_rdata;
        std::fwrite(&register_value, sizeof register_value, 1, stdout);
        std::fwrite(&counts, sizeof counts, 1, stdout);
        std::fflush(stdout);
    }
};

int main(int, char **words) {
    auto number = [&](int index) { return std::strtoull(words[index], nullptr, 10); };
    Bench bench({number(1), number(2), number(3), std::atof(words[4]), words[5], number(6), number(7)});
    for (Request request; std::fread(&request, sizeof request, 1, stdin);) bench.serve(request);
}
