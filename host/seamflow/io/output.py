"""Writing results so that no file is left half written and no earlier result is lost by accident."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from seamflow_golden.errors import InputError, SeamflowError


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Give a path with the same suffix to write to. It becomes `path` if the block ends well."""
    partial = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        raise SeamflowError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        partial.unlink(missing_ok=True)


class OutputFolder:
    """A command's results in one folder. Get one from `output_folder`."""

    def __init__(self, path: Path, earlier: list[Path]) -> None:
        self.path = path
        self.earlier = earlier

    @contextmanager
    def file(self, name: str) -> Iterator[Path]:
        """`whole_file` for a name in the folder. Earlier results go when the first new one is complete."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(path) as partial:
            yield partial
            earlier, self.earlier = self.earlier, []
            for file in earlier:
                file.unlink(missing_ok=True)
            for folder in {file.parent for file in earlier}:
                _remove_if_empty(folder)

    def write(self, name: str, content: str | bytes) -> None:
        with self.file(name) as partial:
            partial.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def output_folder(
    path: Path, results: Iterable[str], overwrite: bool, inputs: Iterable[Path] = ()
) -> Iterator[OutputFolder]:
    """Hold a folder for one command, whose files match the glob patterns in `results`.

    Files that match already are refused or, with `overwrite`, replaced as a set, unless one is among the
    command's `inputs`. Nothing else in the folder is touched.
    """
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file; -o needs a folder")
    new = not path.exists()
    path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path / ".seamflow.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise SeamflowError(f"another seamflow command is writing to {path}; choose another folder") from None
    try:
        earlier = sorted({file for pattern in results for file in path.glob(pattern) if file.is_file()})
        sources = {source.resolve() for source in inputs}
        for file in earlier:
            if not overwrite:
                raise InputError(
                    f"{path} holds earlier results, such as {file.relative_to(path)}; "
                    "choose another folder, or replace them with --overwrite"
                )
            real = file.resolve()
            if real in sources or (real.parent in sources and real.suffix == ".png"):  # a folder's frame
                raise InputError(f"--overwrite would remove the input {file}; choose another folder")
        yield OutputFolder(path, earlier)
    finally:
        lock.release()
        Path(lock.lock_file).unlink(missing_ok=True)
        if new:
            _remove_if_empty(path)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
