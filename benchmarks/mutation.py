"""Plant random faults in the engine, and count those that its bench catches.

python benchmarks/mutation.py [--faults N] [--seed N]

Yosys's `mutate` inverts, fixes or crosses one bit at one port of one cell. All the faults go into one build,
where the input `fault` picks the one that is live. mutation_bench.py runs the engine's bench on each in turn.
"""

import argparse
import json
import re
import tempfile
from collections import Counter
from pathlib import Path

from seamflow_golden.spec.config import Config
from seamflow_hdl import export
from seamflow_hdl.engine import Engine
from seamflow_sim import runner
from seamflow_sim.fpga.programs import Program

TOP = "engine"
HARDWARE = {"sweeps": 2, "strip": 64, "reach_x": 8, "reach_y": 3, "max_width": 250, "max_height": 120}
"""`default` with a short array and short rows. Its first sweep and its second have every kind of cell."""
READ_DESIGN = "read_rtlil design.il; proc; flatten; opt -nodffe -nosdff; wreduce; opt_clean"
"""This drops the logic that nothing reads, as synthesis would, so that no fault is planted there."""


def draw_faults(folder: Path, count: int, seed: int) -> list[str]:
    """Yosys commands that each plant one fault. Clock pins and the memories' initial values get none."""
    listing = f"mutate -list {2 * count} -seed {seed} -o faults.ys t:* t:$meminit* %d"
    Program("yosys").run(folder, "-p", f"{READ_DESIGN}; {listing}")
    commands = (folder / "faults.ys").read_text().splitlines()
    return [command for command in commands if "-port CLK" not in command][:count]


def planted(folder: Path, faults: list[str]) -> str:
    """Verilog in which `fault` is 0 for the sound design, and n for the n-th fault."""
    bits = len(faults).bit_length()
    commands = [f"{fault} -ctrl fault {bits} {number}" for number, fault in enumerate(faults, 1)]
    script = [READ_DESIGN, *commands, "opt_clean", "write_verilog -noattr -noparallelcase planted.v"]
    (folder / "plant.ys").write_text("\n".join(script))
    Program("yosys").run(folder, "plant.ys")
    return (folder / "planted.v").read_text()


def report(faults: list[str], catchers: list[str | None]) -> None:
    caught = Counter(test for test in catchers if test)
    print(
        f"The bench caught {caught.total()} of {len(faults)} faults, or {caught.total() / len(faults):.1%}."
    )
    for catcher, count in caught.most_common():
        print(f"{count:5} first by {catcher}")
    print("These survived:")
    for fault, test in zip(faults, catchers, strict=True):
        if test is None:
            print(re.sub(r"^mutate| -module \S+|\$flatten\\", "", fault))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--faults", type=int, default=200, metavar="N")
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="for the draw of the faults")
    arguments = parser.parse_args()
    config = Config.preset().replace({"hardware": HARDWARE})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "design.il").write_text(export.rtlil(Engine(config), TOP))
        faults = draw_faults(folder, arguments.faults, arguments.seed)
        verdicts = folder / "verdicts.json"
        parameters = {"faults": len(faults), "verdicts": str(verdicts)}
        runner.run("mutation_bench", planted(folder, faults), config, name=TOP, parameters=parameters)
        report(faults, json.loads(verdicts.read_text()))


if __name__ == "__main__":
    main()
