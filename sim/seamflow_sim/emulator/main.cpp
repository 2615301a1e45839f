// Clocks the Verilated SoC against a gigabit Ethernet cable, at the request of cable.py.
#include <cstdint>
#include <cstdio>
#include <deque>
#include <vector>

#include "Vsoc.h"
#include "verilated.h"

// Time is counted in ticks of 1/750 microsecond, so that each edge of both clocks falls on a tick.
constexpr uint64_t SYSTEM_HALF_PERIOD = 5;    // 75 MHz
constexpr uint64_t ETHERNET_HALF_PERIOD = 3;  // 125 MHz
constexpr uint64_t RESET_TICKS = 100;
constexpr unsigned GAP_BYTES = 12;  // Between frames.

using Bytes = std::vector<uint8_t>;

// 's' sends the `length` bytes that follow, not before `time`. 'r' runs until `time`, or a frame comes back.
struct Request {
    uint64_t command, time, length;
};

class Emulator {
    struct Frame {
        uint64_t due;
        Bytes bytes;
    };

    VerilatedContext context;
    Vsoc soc{&context};
    uint64_t now = 0;
    std::deque<Frame> inbound;
    size_t sent = 0, gap = 0;
    Bytes outbound;
    bool outbound_whole = false;

    void send_byte() {
        soc.rx_valid = soc.rx_last = 0;
        if (gap) {
            gap--;
            return;
        }
        if (inbound.empty() || inbound.front().due > now) return;
        const Bytes &frame = inbound.front().bytes;
        soc.rx_valid = 1;
        soc.rx_data = frame[sent++];
        if (sent < frame.size()) return;
        soc.rx_last = 1;
        inbound.pop_front();
        sent = 0;
        gap = GAP_BYTES;
    }

    // As on a real cable, any pause ends the frame.
    void receive_byte() {
        if (soc.tx_valid) outbound.push_back(soc.tx_data);
        else outbound_whole = !outbound.empty();
    }

    void tick() {
        now++;
        bool system_edge = now % SYSTEM_HALF_PERIOD == 0;
        bool ethernet_edge = now % ETHERNET_HALF_PERIOD == 0;
        if (!system_edge && !ethernet_edge) return;
        soc.rst = now < RESET_TICKS;
        soc.clk ^= system_edge;
        soc.eth_clk ^= ethernet_edge;
        if (ethernet_edge && !soc.eth_clk && !soc.rst) {
            send_byte();
            receive_byte();
        }
        soc.eval();
    }

public:
    void send(uint64_t due, Bytes bytes) { inbound.push_back({due, std::move(bytes)}); }

    // The reply is the time, and the length and bytes of the frame that came back, if one did.
    void run(uint64_t until) {
        while (now < until && !outbound_whole) tick();
        uint64_t reply[] = {now, outbound_whole ? outbound.size() : 0};
        std::fwrite(reply, sizeof reply, 1, stdout);
        std::fwrite(outbound.data(), 1, reply[1], stdout);
        std::fflush(stdout);
        if (outbound_whole) outbound.clear();
        outbound_whole = false;
    }
};

int main() {
    Emulator emulator;
    for (Request request; std::fread(&request, sizeof request, 1, stdin);) {
        if (request.command == 'r') {
            emulator.run(request.time);
            continue;
        }
        Bytes frame(request.length);
        if (std::fread(frame.data(), 1, frame.size(), stdin) != frame.size()) return 1;
        emulator.send(request.time, std::move(frame));
    }
}
