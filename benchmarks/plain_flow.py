"""How much slower is the exported Verilog through plain Yosys and nextpnr than through `seamflow build`?

python benchmarks/plain_flow.py [TARGET] [--preset NAME] [--top BLOCK] [--set KEY=VALUE] [--seed N]
"""

import argparse
import json
import tempfile
from pathlib import Path

from amaranth.lib import wiring

from seamflow.cli.options import load_config
from seamflow_hdl import export, tops
from seamflow_sim.fpga import netlist
from seamflow_sim.fpga.programs import Program
from seamflow_sim.fpga.routing import route
from seamflow_sim.fpga.targets import TARGETS, Target

TOP = "seamflow_core"
SYNTHESIS = f"synth_ecp5 -top {TOP} -run :map_luts; splitnets; synth_ecp5 -run map_luts: -json core.json"
"""Without `splitnets`, Yosys 0.72 gives two of its own objects the same name while it maps a whole core, and stops."""


def plain_mhz(design: wiring.Component, target: Target, seed: int) -> float:
    """Both tools keep their defaults. As in `seamflow build`, each port gets a register in place of a pin."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "core.v").write_text(export.verilog(design, TOP))
        Program("yosys").run(folder, "-p", SYNTHESIS, "core.v")
        mapped = json.loads((folder / "core.json").read_text())
        netlist.enclose(mapped["modules"][TOP])
        (folder / "core.json").write_text(json.dumps(mapped))
        options = f"{target.part} --freq {target.mhz} --seed {seed} --timing-allow-fail"
        Program("nextpnr-ecp5").run(
            folder, *options.split(), "--json", "core.json", "--report", "report.json"
        )
        (clock,) = json.loads((folder / "report.json").read_text())["fmax"].values()
    return clock["achieved"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    cores = [name for name in TARGETS if name.startswith("ecp5-")]
    parser.add_argument("target", nargs="?", choices=cores, default="ecp5-85f-6")
    parser.add_argument("--preset", default="small", help="the plain flow needs a part with room to spare")
    parser.add_argument("--top", default="core", help="core, engine or array")
    parser.add_argument("--set", action="append", dest="changes", metavar="KEY=VALUE")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    target = TARGETS[arguments.target]
    config = load_config(arguments.preset, None, arguments.changes)
    plain = plain_mhz(tops.top(arguments.top, config), target, arguments.seed)
    print(f"plain Yosys and nextpnr: {plain:.1f} MHz", flush=True)
    built = route(tops.top(arguments.top, config), target, seed=arguments.seed).report["fmax_mhz"]
    print(f"seamflow build: {built:.1f} MHz; the plain flow gives {plain / built:.0%} of that")


if __name__ == "__main__":
    main()
