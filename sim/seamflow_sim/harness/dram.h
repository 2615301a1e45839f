// LiteDRAM's controller and PHY model behind Seamflow's bridge, as a second Verilated model.
#pragma once
#include <cstring>

#include "Vdram.h"
#include "memory.h"

// Joins the core's master to a model whose ports have the same names.
template <class Slave> void send_requests(const Vcore &core, Slave &slave) {
    slave.m_axi_awid = core.m_axi_awid;
    slave.m_axi_awaddr = core.m_axi_awaddr;
    slave.m_axi_awlen = core.m_axi_awlen;
    slave.m_axi_awvalid = core.m_axi_awvalid;
    slave.m_axi_wdata = core.m_axi_wdata;
    slave.m_axi_wlast = core.m_axi_wlast;
    slave.m_axi_wvalid = core.m_axi_wvalid;
    slave.m_axi_arid = core.m_axi_arid;
    slave.m_axi_araddr = core.m_axi_araddr;
    slave.m_axi_arlen = core.m_axi_arlen;
    slave.m_axi_arvalid = core.m_axi_arvalid;
}

template <class Slave> void take_answers(Vcore &core, const Slave &slave) {
    core.m_axi_awready = slave.m_axi_awready;
    core.m_axi_wready = slave.m_axi_wready;
    core.m_axi_bid = slave.m_axi_bid;
    core.m_axi_bresp = slave.m_axi_bresp;
    core.m_axi_bvalid = slave.m_axi_bvalid;
    core.m_axi_arready = slave.m_axi_arready;
    core.m_axi_rid = slave.m_axi_rid;
    core.m_axi_rdata = slave.m_axi_rdata;
    core.m_axi_rresp = slave.m_axi_rresp;
    core.m_axi_rlast = slave.m_axi_rlast;
    core.m_axi_rvalid = slave.m_axi_rvalid;
}

class Dram : public Memory {
    Vdram model;
    bool writing = false;

public:
    explicit Dram(VerilatedContext &context) : model(&context, "dram") {}

    void serve(Vcore &core, Counts &counts) override {
        send_requests(core, model);
        model.rst = core.rst;
        model.clk = 0;
        model.eval();
        take_answers(core, model);

        counts.rows_opened += model.chip_activate;
        counts.read_runs += model.chip_read && writing;
        counts.write_runs += model.chip_write && !writing;
        if (model.chip_read || model.chip_write) writing = model.chip_write;

        model.clk = 1;
        model.eval();
    }

    void peek(uint64_t address, uint8_t *word) override {
        model.peek_address = address;
        model.eval();
        std::memcpy(word, &model.peek_data, WORD);
    }
};
