"""Flow fields as Middlebury .flo, KITTI .png and NumPy .npy files. NaN marks an unknown vector."""

import struct
from io import BytesIO
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from seamflow.io.images import decode_image, encode_png
from seamflow.io.output import whole_file
from seamflow_golden.errors import InputError

Flow = NDArray[np.float32]

FLO_HEADER = struct.Struct("<4sii")  # tag, width, height
FLO_TAG = b"PIEH"
FLO_UNKNOWN = 1e9  # anything larger
KITTI_STEPS, KITTI_ZERO = 64, 2**15  # a sample is 64 * pixels + 2^15


def read_flow(path: str | PathLike[str]) -> Flow:
    """(H, W, 2) pixels, in the format that the suffix names."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    flow = {".flo": _read_flo, ".png": _read_kitti, ".npy": _read_npy}[_format(path)](path)
    flow[~shorter_than(flow, FLO_UNKNOWN)] = np.nan
    return flow


def write_flow(path: str | PathLike[str], flow: Flow) -> None:
    """Write the whole file or none of it, in the format that the suffix names."""
    path = Path(path)
    with whole_file(path) as partial:
        partial.write_bytes(encode_flow(flow, _format(path)))


def encode_flow(flow: Flow, suffix: str) -> bytes:
    flow = np.asarray(flow, "<f4")
    if flow.ndim != 3 or flow.shape[2] != 2:
        raise InputError(f"flow must have the shape (height, width, 2), not {flow.shape}")
    return {".flo": _encode_flo, ".png": _encode_kitti, ".npy": _encode_npy}[suffix](flow)


def _format(path: Path) -> str:
    if path.suffix.lower() not in (".flo", ".png", ".npy"):
        raise InputError(f"{path}: a flow file must be .flo, .npy or a KITTI .png")
    return path.suffix.lower()


def shorter_than(flow: Flow, limit: float) -> NDArray[np.bool_]:
    """(H, W): both components are within the limit, and neither is NaN."""
    return (abs(flow[..., 0]) < limit) & (abs(flow[..., 1]) < limit)


def _read_flo(path: Path) -> Flow:
    with path.open("rb") as file:
        tag, width, height = FLO_HEADER.unpack(file.read(FLO_HEADER.size).ljust(FLO_HEADER.size, b"\0"))
        if tag != FLO_TAG:
            raise InputError(f"{path} is not a .flo file: it does not start with {FLO_TAG.decode()}")
        size = path.stat().st_size
        if min(width, height) < 1 or size != FLO_HEADER.size + 8 * width * height:
            raise InputError(
                f"{path} is damaged: its header says {width}x{height}, but it has {size:,} bytes"
            )
        return np.fromfile(file, "<f4").reshape(height, width, 2)


def _encode_flo(flow: Flow) -> bytes:
    if not np.isfinite(flow).all():
        flow = np.where(shorter_than(flow, FLO_UNKNOWN)[..., None], flow, np.float32(10 * FLO_UNKNOWN))
    return FLO_HEADER.pack(FLO_TAG, flow.shape[1], flow.shape[0]) + flow.tobytes()


def _read_kitti(path: Path) -> Flow:
    image = decode_image(path)
    if image.dtype != np.uint16 or image.ndim != 3:
        raise InputError(f"{path} is a picture, not flow: a KITTI flow file has three 16-bit channels")
    flow = np.float32(1 / KITTI_STEPS) * np.subtract(image[..., :2], KITTI_ZERO, dtype=np.float32)
    flow[image[..., 2] == 0] = np.nan
    return flow


def _encode_kitti(flow: Flow) -> bytes:
    known = shorter_than(flow, (KITTI_ZERO - 1) / KITTI_STEPS)  # the format holds 512 pixels either way
    samples = np.where(known[..., None], np.rint(flow * KITTI_STEPS) + KITTI_ZERO, 0)
    return encode_png(np.dstack([samples, known]).astype(np.uint16))


def _read_npy(path: Path) -> Flow:
    try:
        array = np.lib.format.open_memmap(path, mode="r")  # a false header allocates nothing
    except ValueError as error:
        raise InputError(f"{path} is damaged, or is not a .npy file of numbers") from error
    flow = array[0] if array.ndim == 4 and len(array) == 1 else array  # a batch of one, as networks give
    if flow.ndim != 3 or 2 not in (flow.shape[0], flow.shape[2]) or flow.dtype.kind not in "fiu":
        raise InputError(
            f"{path} holds {array.dtype} {array.shape}; flow is numbers, (height, width, 2) or (2, height, width)"
        )
    components_last = flow if flow.shape[2] == 2 else np.moveaxis(flow, 0, -1)
    return np.array(components_last, np.float32, order="C")


def _encode_npy(flow: Flow) -> bytes:
    buffer = BytesIO()
    np.save(buffer, flow)
    return buffer.getvalue()
