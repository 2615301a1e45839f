import pytest
from amaranth.hdl import Module, Signal
from amaranth.lib import memory, stream, wiring
from amaranth.lib.wiring import In, Out

from seamflow_golden.spec.config import Config
from seamflow_sim import runner

CONFIG = Config.preset("small")
RIGHT = {"expected": CONFIG.hardware.sweeps}


class Delay(wiring.Component):
    i: In(stream.Signature(8, always_ready=True))
    old: Out(8)

    def elaborate(self, platform):
        m = Module()
        m.submodules.ram = ram = memory.Memory(shape=8, depth=4, init=[])
        write, read = ram.write_port(), ram.read_port()
        address = Signal(2)
        m.d.comb += [write.addr.eq(address), write.data.eq(self.i.payload), write.en.eq(self.i.valid)]
        m.d.comb += [read.addr.eq(address), self.old.eq(read.data)]
        with m.If(self.i.valid):
            m.d.sync += address.eq(address + 1)
        return m


@pytest.mark.parametrize("simulator", runner.SIMULATORS)
def test_a_bench_gets_its_configuration_and_a_failure_keeps_its_message(simulator, tmp_path):
    options = {"simulator": simulator, "waves": tmp_path / "waves.vcd"}
    passed = runner.run("delay_bench", Delay(), CONFIG, parameters=RIGHT, **options)
    assert passed == ["remembers", "known_after_reset"]
    options["waves"].unlink()
    with pytest.raises(runner.BenchFailure, match=r"remembers failed \(\w+, seed 7\): .*old is 3"):
        runner.run("delay_bench", Delay(), CONFIG, parameters={"expected": 0}, seed=7, **options)
    assert "address" in options["waves"].read_text()


def test_without_initial_values_what_reset_misses_is_unknown():
    with pytest.raises(runner.BenchFailure, match="old is unknown"):
        runner.run("delay_bench", Delay(), CONFIG, simulator="icarus", tests="known", initial_values=False)


@pytest.mark.parametrize("bench, tests", [("no_such_bench", None), ("delay_bench", "no_such_test")])
def test_running_nothing_is_a_failure(bench, tests):
    with pytest.raises(runner.BenchFailure, match="ran no test"):
        runner.run(bench, Delay(), CONFIG, simulator="icarus", tests=tests)
