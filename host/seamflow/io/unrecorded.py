"""Recognising the results of version 0.1.0, which kept no record of what it wrote.

A command's folder is known by the start of a file that the command writes. That is good evidence but no proof,
so `--overwrite` moves such results into a subfolder, and deletes none of them.
"""

from collections.abc import Iterable
from pathlib import Path

CONFIGURATION = b"# A Seamflow configuration."
SIGNATURES = {
    # The more particular come first: a demo's folder also has a run's files, and a run's has those of clean.
    "demo": ("figures.json", b'{\n  "error_of_the_array_px"'),
    "run": ("summary.csv", b"pair,mean_speed,mean_confidence,cut_share,cycles\r\n"),
    "clean": ("colour/000000.png", b"\x89PNG"),
    "compare": ("report.json", b'{\n  "inputs"'),
    "sweep": ("sweep.json", b'{\n  "costliest_signal"'),
    "verilog": ("seamflow_*.toml", CONFIGURATION),
    "build": ("config.toml", CONFIGURATION),
}
SHARE_FILES = ("demo", "run", "clean")


def unrecorded_results(folder: Path, command: str, names: Iterable[str]) -> list[str]:
    """Of the files that have the names of this command's results, those that it seems to have written."""
    authors = [name for name, signature in SIGNATURES.items() if _has(folder, *signature)]
    if command in SHARE_FILES:
        authors = [name for name in authors if name in SHARE_FILES][:1]
    if command not in authors:
        return []
    pairs = 1
    if command == "run":
        pairs = len((folder / "summary.csv").read_bytes().splitlines()) - 1
    elif command == "clean" and (folder / "colour/000001.png").exists():
        return []  # a run that saved no summary
    return [name for name in names if _pair_number(name) < pairs and not (folder / name).is_symlink()]


def _has(folder: Path, pattern: str, start: bytes) -> bool:
    for path in filter(Path.is_file, folder.glob(pattern)):
        with path.open("rb") as file:
            if file.read(len(start)) == start:
                return True
    return False


def _pair_number(name: str) -> int:
    """-1 for a file that belongs to no one pair."""
    stem = Path(name).stem
    return int(stem) if len(stem) == 6 and stem.isdecimal() else -1
