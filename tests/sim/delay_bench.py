"""A bench for the runner's own tests: a RAM must give back what was written."""

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge

from seamflow_sim.runner import bench_config, bench_parameters


async def start(dut):
    Clock(dut.clk, 10, "ns").start()
    dut.rst.value, dut.i_valid.value, dut.i_payload.value = 1, 0, 0
    await FallingEdge(dut.clk)
    await FallingEdge(dut.clk)
    dut.rst.value = 0


@cocotb.test()
async def remembers(dut):
    await start(dut)
    dut.i_valid.value, dut.i_payload.value = 1, bench_config().hardware.sweeps
    for _ in range(10):
        await FallingEdge(dut.clk)
    assert int(dut.old.value) == bench_parameters()["expected"], f"old is {int(dut.old.value)}"


@cocotb.test()
async def known_after_reset(dut):
    await start(dut)
    assert dut.old.value.is_resolvable, "old is unknown"
