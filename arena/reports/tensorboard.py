"""Writes scalars as a TensorBoard event file: TFRecords of `Event` protocol buffers.

TensorBoard's own writer would bring gRPC and a web server with it.
"""

import struct
import time
from collections.abc import Sequence
from pathlib import Path

from arena.errors import BadInput

FILE_NAME = "events.out.tfevents.{}.arena-curve"
_CASTAGNOLI, _MASK_DELTA = 0x82F63B78, 0xA282EAD8


def write_scalars(folder: Path, scalars: Sequence[tuple[str, int, float]]) -> None:
    """Each is a tag, a step and a value. Arena's earlier file there goes; nobody else's does."""
    now = time.time()
    stamp = b"\x09" + struct.pack("<d", now)
    events = [stamp + _field(3, b"brain.Event:2")]
    for tag, step, value in scalars:
        summary = _field(1, _field(1, tag.encode()) + b"\x15" + struct.pack("<f", value))
        events.append(stamp + b"\x10" + _varint(step) + _field(5, summary))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / FILE_NAME.format(f"{now:.6f}")
        earlier = set(folder.glob(FILE_NAME.format("*"))) - {path}
        path.write_bytes(b"".join(map(_record, events)))
        for each in earlier:
            each.unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(f"Cannot write to {folder}: {error.strerror}. Choose another.") from None


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _field(number: int, content: bytes) -> bytes:
    return bytes([number << 3 | 2]) + _varint(len(content)) + content


def _record(event: bytes) -> bytes:
    length = struct.pack("<Q", len(event))
    return length + _checksum(length) + event + _checksum(event)


def _checksum(data: bytes) -> bytes:
    """CRC-32C, rotated and shifted as TFRecords have it."""
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (_CASTAGNOLI * (crc & 1))
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + _MASK_DELTA) & 0xFFFFFFFF)
