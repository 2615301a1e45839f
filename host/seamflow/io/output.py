"""Writing results so that no file is left half written, and no file is lost by accident."""

import logging
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from seamflow import interrupts
from seamflow.io.record import Entry, Record, file_checksum
from seamflow.io.unrecorded import unrecorded_results
from seamflow_golden.errors import InputError, SeamflowError

log = logging.getLogger(__name__)


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Give a path with the same suffix to write to. It becomes `path` if the block ends well."""
    with _partial_file(path) as partial:
        yield partial
        partial.replace(path)


class OutputFolder:
    """One command's results in one folder. Get one from `output_folder`.

    The results that it replaces stay until the first new file is complete, and then all go together.
    """

    def __init__(self, path: Path, command: str) -> None:
        self.path, self._command = path, command
        self.earlier: list[str] = []
        """The names of this command's earlier results, which are to be deleted."""
        self._unrecorded: list[str] = []
        """The names of those that are to be moved aside."""
        self._record = Record(path)
        self._written: dict[str, Entry] = {}

    def write(self, name: str, content: str | bytes) -> None:
        self.commit({name: content})

    def commit(self, files: Mapping[str, str | bytes], additions: Mapping[str, bytes] | None = None) -> None:
        """Write whole `files`, and add to the ends of others, such as tables. All of it happens, or none."""
        encoded = {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}
        with interrupts.postponed(), ExitStack() as partial_files:
            partials = {}
            for name, content in encoded.items():
                partials[name] = partial_files.enter_context(self._partial_file(name))
                partials[name].write_bytes(content)
            with ExitStack() as undo:
                for name, partial in partials.items():
                    self._publish(name, partial, zlib.crc32(encoded[name]))
                    undo.callback((self.path / name).unlink)
                for name, content in (additions or {}).items():
                    self._append(name, content, undo)
                undo.pop_all()

    @contextmanager
    def file(self, name: str) -> Iterator[Path]:
        """Give a path for another program to write to. It gets its name when the block ends.

        If the block fails after other results have been written, the file is kept as far as it got.
        """
        with self._partial_file(name) as partial:
            finished = False
            try:
                yield partial
                finished = True
            finally:
                if finished or (self._written and partial.exists()):
                    with interrupts.postponed():
                        self._publish(name, partial, file_checksum(partial))

    def _partial_file(self, name: str) -> AbstractContextManager[Path]:
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return _partial_file(path)

    def _publish(self, name: str, partial: Path, checksum: int) -> None:
        status = partial.stat()
        with _reporting_failure(self.path / name):
            self._claim(Entry(self._command, name, status.st_size, checksum, status.st_mtime_ns))
            partial.replace(self.path / name)

    def _append(self, name: str, content: bytes, undo: ExitStack) -> None:
        path, before = self.path / name, self._written.get(name, Entry(self._command, name, 0, 0))
        after = before._replace(
            size=before.size + len(content), checksum=zlib.crc32(content, before.checksum)
        )
        with _reporting_failure(path):
            self._claim(after)
            undo.callback(self._cut_back, before)
            with path.open("ab") as file:
                file.write(content)

    def _cut_back(self, entry: Entry) -> None:
        self._written[entry.name] = entry
        if entry.size:
            os.truncate(self.path / entry.name, entry.size)
        else:
            (self.path / entry.name).unlink(missing_ok=True)

    def _claim(self, entry: Entry) -> None:
        """Make way for a file, and record it."""
        path = self.path / entry.name
        replaceable = entry.name in self._written or entry.name in self.earlier + self._unrecorded
        if os.path.lexists(path) and not replaceable:
            raise self._not_ours(entry.name)
        self._clear_earlier()
        self._record.add([entry])
        self._written[entry.name] = entry

    def _clear_earlier(self) -> None:
        earlier, self.earlier = self.earlier, []
        unrecorded, self._unrecorded = self._unrecorded, []
        for name in earlier:
            (self.path / name).unlink(missing_ok=True)
        if earlier:
            with whole_file(self._record.path) as partial:
                partial.write_text(self._record.text_without(set(earlier)))
        if unrecorded:
            choices = (self.path / f"replaced-{number}" for number in count(1))
            aside = next(choice for choice in choices if not os.path.lexists(choice))
            for name in unrecorded:
                (aside / name).parent.mkdir(parents=True, exist_ok=True)
                (self.path / name).rename(aside / name)
            log.warning("the earlier results have no record of their files, so they were moved to %s", aside)
        for folder in {(self.path / name).parent for name in earlier + unrecorded} - {self.path}:
            _remove_if_empty(folder)

    def _take_over(self, names: list[str], writes: Callable[[str], bool], inputs: Iterable[Path]) -> None:
        """Sort the files that have the names of results into those to replace and those to leave."""
        self.earlier = [name for name in names if self._record.author(name) == self._command]
        if not any(map(self._record.mentions, names)):
            self._unrecorded = unrecorded_results(self.path, self._command, names)
        replaced = {*self.earlier, *self._unrecorded}
        sources = {os.path.realpath(source) for source in inputs}
        for name in names:
            if name in replaced and os.path.realpath(self.path / name) in sources:
                raise InputError(
                    f"--overwrite would remove the input {self.path / name}; choose another folder"
                )
            if name not in replaced and writes(name):
                raise self._not_ours(name)
        if others := [name for name in names if name not in replaced]:
            log.warning(
                "leaving %d file(s) that seamflow %s did not write, such as %s",
                *(len(others), self._command, self.path / others[0]),
            )

    def _not_ours(self, name: str) -> InputError:
        author = self._record.author(name)
        reason = (
            f"is a result of seamflow {author}"
            if author
            else f"has been changed, or is not on record as a result of seamflow {self._command}"
        )
        return InputError(
            f"{self.path / name} {reason}, so --overwrite will not replace it; move it, or choose another folder"
        )


@contextmanager
def output_folder(
    path: Path,
    results: Iterable[str],
    overwrite: bool,
    inputs: Iterable[Path] = (),
    *,
    command: str,
    writes: Callable[[str], bool] = lambda name: True,
) -> Iterator[OutputFolder]:
    """Hold a folder for one `command`, whose files match the glob patterns in `results`.

    A folder that has such files already is refused. With `overwrite`, those that this command is on record as
    having written are replaced as a set, unless one is among its `inputs`. Any other file stays, and is refused
    if it is in the way: `writes` says whether a name is one that the command will write this time.
    """
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file; -o needs a folder")
    patterns = list(results)
    with _held(path):
        _remove_partial_files(path, patterns)
        out = OutputFolder(path, command)
        names = sorted({file.relative_to(path).as_posix() for each in patterns for file in path.glob(each)})
        if names and not overwrite:
            raise InputError(
                f"{path} holds earlier results, such as {names[0]}; "
                "choose another folder, or replace them with --overwrite"
            )
        out._take_over(names, writes, inputs)
        yield out


@contextmanager
def _held(folder: Path) -> Iterator[None]:
    """Make the folder and lock it. If it is new and stays empty, it is removed again."""
    with ExitStack() as cleanup:
        with interrupts.postponed():
            if not folder.exists():
                folder.mkdir(parents=True, exist_ok=True)
                cleanup.callback(_remove_if_empty, folder)
            lock = FileLock(folder / ".seamflow.lock", blocking=False)
            try:
                lock.acquire()
            except Timeout:
                raise SeamflowError(
                    f"another seamflow command is writing to {folder}; choose another folder"
                ) from None
            cleanup.callback(lock.release)
            cleanup.callback(Path(lock.lock_file).unlink, missing_ok=True)
        try:
            yield
        finally:
            with interrupts.postponed():
                cleanup.close()


@contextmanager
def _partial_file(path: Path) -> Iterator[Path]:
    partial = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        with _reporting_failure(path):
            yield partial
    finally:
        partial.unlink(missing_ok=True)


def _remove_partial_files(folder: Path, patterns: Iterable[str]) -> None:
    """Remove what a killed command left. No command is still writing these, as the folder is locked."""
    for pattern in map(Path, patterns):
        for partial in folder.glob(str(pattern.with_name(f".partial-[0-9]*-{pattern.name}"))):
            partial.unlink()


@contextmanager
def _reporting_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SeamflowError(f"cannot write {path}: {error.strerror or error}") from error


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
