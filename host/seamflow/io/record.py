"""The record of which command wrote which file in a results folder, so that `--overwrite` removes no other."""

import json
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

RECORD = ".seamflow-record.jsonl"


class Entry(NamedTuple):
    """One state of one file. It is recorded just before the file reaches that state."""

    command: str
    name: str
    size: int
    checksum: int
    """The CRC-32 of the contents."""
    modified: int | None = None
    """The file's time in nanoseconds. While that is unchanged, the contents need not be read again."""


class Record:
    """A line of JSON for each entry. Lines are only ever added, so a killed command leaves a usable record."""

    def __init__(self, folder: Path) -> None:
        self._folder, self.path = folder, folder / RECORD
        self._earlier: dict[str, list[Entry]] = defaultdict(list)
        for line in self.path.read_bytes().splitlines() if self.path.exists() else ():
            with suppress(ValueError, TypeError):  # the line that an interruption cut short
                entry = Entry(**json.loads(line))
                self._earlier[entry.name].append(entry)

    def mentions(self, name: str) -> bool:
        return name in self._earlier

    def author(self, name: str) -> str | None:
        """The earlier command that wrote this file. None if none did, or if the file has changed since."""
        path = self._folder / name
        if path.is_symlink() or not path.is_file():
            return None
        status = path.stat()
        for entry in reversed(self._earlier.get(name, ())):
            if entry.size == status.st_size and (
                entry.modified == status.st_mtime_ns or entry.checksum == file_checksum(path)
            ):
                return entry.command
        return None

    def add(self, entries: Iterable[Entry]) -> None:
        with self.path.open("a") as file:
            file.write(_lines(entries))

    def text_without(self, names: Collection[str]) -> str:
        """The earlier entries, less those for these files."""
        return _lines(
            entry for name, entries in self._earlier.items() if name not in names for entry in entries
        )


def file_checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _lines(entries: Iterable[Entry]) -> str:
    """The line break comes first, so that an entry never joins a line that was cut short."""
    return "".join("\n" + json.dumps(entry._asdict()) for entry in entries)
