// The Verilated core, for the programs that clock it.
#pragma once
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "Vcore.h"
#include "Vcore___024root.h"
#include "verilated.h"

// Bytes in a word of the memory's bus.
constexpr unsigned WORD = sizeof(std::declval<Vcore>().m_axi_wdata);

// The pass engine is most of the logic, and it idles while the first frames arrive. Holding its clock then
// halves the time of a short run, and changes neither results nor counts of clocks.
class EngineRest {
    // Clocks without a job or a reset after which any engine has run empty, and only marks time.
    static constexpr uint64_t RUN_EMPTY = 4096;
    uint64_t since_job = 0;

public:
    // Call this before each clock.
    void update(Vcore &core) {
        auto &root = *core.rootp;
        bool woken = core.rst || root.seamflow_core__DOT__engine__DOT__job___05Fvalid;
        since_job = woken ? 0 : since_job + 1;
        root.seamflow_core__DOT__engine__DOT__clk__VforceVal = 0;
        root.seamflow_core__DOT__engine__DOT__clk__VforceEn = since_job > RUN_EMPTY;
    }
};
