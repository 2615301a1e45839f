"""How long a video file says that it is. FFmpeg takes the end of a truncated file for the end of the video."""

import os
import struct
from pathlib import Path
from typing import BinaryIO
from uuid import UUID

HEADER_BYTES = 4096
ASF_HEADER = UUID("75B22630-668E-11CF-A6D9-00AA0062CE6C").bytes_le
MATROSKA_HEADER, MATROSKA_SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
FLV_FILE_SIZE = b"\x00\x08filesize\x00"  # a key of the metadata, and the type of the double that follows


def missing_share(path: Path, packet_size: int) -> float:
    """The bytes that the file lacks, as a share of those it has. 0 if it is whole, or states no length."""
    with path.open("rb") as file:
        start = file.read(HEADER_BYTES)
        size = file.seek(0, os.SEEK_END)
        return max(0, _promised_size(file, start, size, packet_size) / size - 1)


def _promised_size(file: BinaryIO, start: bytes, size: int, packet_size: int) -> int:
    if start.startswith(b"RIFF"):
        # AVI. A writer to a pipe leaves the length at its largest, which wraps round to nothing here.
        return (int.from_bytes(start[4:8], "little") + 8) % 2**32
    if start.startswith(b"GIF"):
        file.seek(-2, os.SEEK_END)
        return size if b";" in file.read() else size + 1
    if start.startswith(b"YUV4MPEG2"):
        # A line of text, and then for each frame a line and the samples.
        header, marker, *_ = start.split(b"\n")
        frame_size = len(marker) + 1 + packet_size
        return size + (len(header) + 1 - size) % frame_size
    if start[4:8] == b"ftyp":
        return _end_of_mp4_boxes(file, size)
    if start.startswith(ASF_HEADER):
        return _end_of_asf_data(file, start)
    if start.startswith(MATROSKA_HEADER) and MATROSKA_SEGMENT in start:
        return _end_of_matroska_segment(start)
    if start.startswith(b"FLV") and (value := start.partition(FLV_FILE_SIZE)[2][:8]):
        (stated,) = struct.unpack(">d", value.ljust(8))
        return int(stated) if 0 < stated < 2**63 else size
    return size


def _end_of_mp4_boxes(file: BinaryIO, size: int) -> int:
    """MP4 and MOV are a chain of boxes, each of which starts with its length."""
    end = 0
    while end + 16 <= size:
        file.seek(end)
        length, kind, long_length = struct.unpack(">I4sQ", file.read(16))
        if length == 0 or not kind.isalpha():
            break
        end += max(8, long_length if length == 1 else length)
    return end


def _end_of_asf_data(file: BinaryIO, start: bytes) -> int:
    """WMV is a header object and a data object. Each has a 16-byte name and then its length."""
    header_size = int.from_bytes(start[16:24], "little")
    file.seek(header_size + 16)
    return header_size + int.from_bytes(file.read(8), "little")


def _end_of_matroska_segment(start: bytes) -> int:
    """The segment's length takes as many bytes as its first byte has leading zeros, and one more."""
    at = start.index(MATROSKA_SEGMENT) + len(MATROSKA_SEGMENT)
    width = 9 - int.from_bytes(start[at : at + 1]).bit_length()
    unknown = 2 ** (7 * width) - 1
    length = int.from_bytes(start[at : at + width]) & unknown
    return 0 if length == unknown else at + width + length
