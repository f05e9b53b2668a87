"""The list of a video's packets, made without decoding them.

A packet is one stored piece of a video stream, and nearly always holds one picture. Packets are numbered in the order
in which they are stored, which for B-frames is not the order in which their pictures are shown.
"""

from array import array
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from torchmes.errors import InputError
from torchmes.io.frames import check_frame_count

_NO_STAMP = -(2**63)  # FFmpeg's own mark
_COLUMNS = 8
_NOTE_UNITS = range(6, 13)  # H.264's unit types from added data (SEI) and settings to the end of a stream and filler
_LONGEST_NOTE = 1024  # bytes; reading the content of larger packets would slow the listing down
_LOST_END_S = 0.3  # headers overstate a whole file's length by a few frames


@dataclass(frozen=True)
class Packets:
    """One entry per packet. Empty packets, which only repeat the picture before them, are left out."""

    stamps_s: np.ndarray
    """When the file says to show the picture, or NaN."""
    seek_stamps: np.ndarray
    """What to ask the container for to reach the packet, in the stream's own ticks."""
    positions: np.ndarray
    """The byte at which it lies, or -1. With its size, this tells which packet a seek has reached."""
    sizes: np.ndarray
    is_key: np.ndarray
    """Whether the file says that decoding can start here."""
    is_hidden: np.ndarray
    """Whether an edit has cut its picture out, though others may need it decoded."""
    is_note: np.ndarray
    """Whether it is H.264 with no part of a picture in it, but only settings or other data for the decoder."""
    is_broken: np.ndarray
    """Whether the container found bytes missing near it."""

    def __len__(self) -> int:
        return len(self.sizes)

    def has_own_position(self, key: int) -> bool:
        """Whether its position tells a keyframe's packet from all others. An edited file may use one twice."""
        position = self.positions[key]
        return bool(position >= 0 and np.count_nonzero(self.positions[self.is_key] == position) == 1)


def list_packets(path: Path, container: InputContainer, stream: av.VideoStream) -> Packets:
    """Read through a file, as headers are often wrong about its length and rate.

    Args:
        path: The file, for messages.
        container: The file, just opened.
        stream: Its video stream.

    Raises:
        InputError: If it ends well before its header says, or is too long.
    """
    table = array("q")  # far smaller than a list, for a long video
    is_h264 = stream.codec_context.name == "h264"
    has_lengths = (stream.codec_context.extradata or b"").startswith(b"\1")  # the version byte of MP4's form of H.264
    end_ticks: dict[int, int] = {}  # of each stream, as the sound may outlast the picture
    video_index = stream.index
    for packet in container.demux():
        index, shown = packet.stream_index, packet.pts
        if shown is not None:
            end = shown + (packet.duration or 0)
            end_ticks[index] = max(end, end_ticks.get(index, end))
        if index != video_index or not packet.size:
            continue
        shown = _NO_STAMP if shown is None else shown
        decoded = shown if packet.dts is None else packet.dts
        position = -1 if packet.pos is None else packet.pos
        is_note = is_h264 and has_lengths and packet.size <= _LONGEST_NOTE and _lacks_slices(bytes(packet))
        table.extend((shown, decoded, position, packet.size))
        table.extend((packet.is_keyframe, packet.is_discard, is_note, packet.is_corrupt))
        check_frame_count(path, len(table) // _COLUMNS)

    columns = np.array(table).reshape(-1, _COLUMNS).T
    ticks, seek_stamps, positions, sizes = columns[:4].copy()
    is_key, is_hidden, is_note_each, is_broken = columns[4:].astype(bool)
    has_stamp = ticks != _NO_STAMP
    if has_stamp.any():
        _check_end(path, container, end_ticks)
    stamps_s = np.where(has_stamp, _seconds(ticks, stream), np.nan)
    return Packets(stamps_s, seek_stamps, positions, sizes, is_key, is_hidden, is_note_each, is_broken)


def _lacks_slices(content: bytes) -> bool:
    """Whether an H.264 packet is a whole run of units, each after its length in 4 bytes, none of them picture data."""
    start = 0
    while start + 4 < len(content):
        if content[start + 4] & 0x1F not in _NOTE_UNITS:
            return False
        start += 4 + int.from_bytes(content[start : start + 4], "big")
    return start == len(content)


def _seconds(ticks: np.ndarray | int, stream: av.stream.Stream) -> np.ndarray:
    tick = stream.time_base
    return np.asarray(ticks, float) * tick.numerator / tick.denominator if tick else np.zeros_like(ticks, float)


def _check_end(path: Path, container: InputContainer, end_ticks: dict[int, int]) -> None:
    promised_s = (container.duration or 0) / av.time_base
    ends_s = [float(_seconds(ticks, container.streams[index])) for index, ticks in end_ticks.items()]
    end_s = max(0.0, *ends_s)
    if end_s < promised_s - _LOST_END_S:
        raise InputError(f"{path}: is damaged or cut short: it ends at {end_s:.1f} s of {promised_s:.1f} s")
