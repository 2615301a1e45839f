// Runs a board's top, with standard input and output as the far end of its serial port.
#include <poll.h>
#include <unistd.h>

#include <cstdlib>

#include "Vtop.h"

// Bytes' times without traffic after which the board has nothing left to do, and the program sleeps.
constexpr int QUIET_BYTES = 20000;

int main(int, char **argv) {
    const int clocks_per_bit = atoi(argv[1]);
    Vtop top;
    int outgoing = 0, outgoing_bits = 0, incoming = 0, age = -1, quiet = 0;
    for (;;) {
        if (!outgoing_bits) {
            pollfd input = {0, POLLIN, 0};
            unsigned char byte;
            outgoing = 0x3ff, outgoing_bits = 10;
            if (poll(&input, 1, ++quiet < QUIET_BYTES ? 0 : -1) > 0) {
                quiet = 0;
                if (read(0, &byte, 1) != 1) return 0;
                outgoing = 0x200 | byte << 1;
            }
        }
        top.rx = outgoing & 1;
        outgoing >>= 1, outgoing_bits--;
        for (int clock = 0; clock < clocks_per_bit; clock++) {
            top.clk = 0, top.eval();
            top.clk = 1, top.eval();
            if (age < 0 && top.tx) continue;
            if (++age % clocks_per_bit != clocks_per_bit / 2) continue;
            incoming = incoming >> 1 | top.tx << 9;
            if (age / clocks_per_bit == 9) {
                const unsigned char byte = incoming >> 1;
                if (top.tx && write(1, &byte, 1) != 1) return 1;
                age = -1, quiet = 0;
            }
        }
    }
}
