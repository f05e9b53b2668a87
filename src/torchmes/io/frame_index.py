"""Which packet of a video holds which frame, and when that frame was taken."""

from collections.abc import Container
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from torchmes.errors import InputError
from torchmes.io import clock
from torchmes.io.container import open_video
from torchmes.io.packets import Packets, list_packets

NO_FRAME = -1
_TRIAL_PACKETS = 4  # enough to meet a second field, a hidden picture or a B-frame that lacks its past
_JOIN_REACH = 3  # FFmpeg marks a break in MPEG-TS up to this many packets early
_STEP_WITH_A_HOLE = 1.5  # usual steps: halfway to that over one missing frame


@dataclass(frozen=True)
class FrameIndex:
    """A video's frames are the pictures that decode, numbered in the order in which they are shown."""

    packets: Packets
    frame_of: np.ndarray
    """`(P,)`: each packet's frame, or `NO_FRAME`. Where B-frames are stamped in stored order, as in AVI, it may be a
    neighbour's."""
    is_usable: np.ndarray
    """`(P,)`: whether to give the packet to the decoder. One that needs packets which were cut off is not."""
    fresh_starts: frozenset[int]
    """The packets before which the decoder must forget what it has seen, as another recording starts."""
    stamps_s: np.ndarray | None
    """`(T,)`: each frame's timestamp on one rising clock, or None if the file has none."""

    @property
    def frame_count(self) -> int:
        """The number of frames."""
        return int(self.frame_of.max(initial=NO_FRAME)) + 1

    @property
    def is_stamped_as_shown(self) -> bool:
        """Whether the stamps order the pictures otherwise than they are stored, so that they tell B-frames' places."""
        return bool((np.diff(self.frame_of[self.frame_of != NO_FRAME]) < 0).any())


def index_frames(path: Path, container: InputContainer, stream: av.VideoStream) -> FrameIndex:
    """Number a video's frames. At most its first few packets are decoded, unless some of those hold no frame.

    Args:
        path: The video file.
        container: The file, just opened.
        stream: Its video stream.

    Raises:
        InputError: If bytes are missing from it, other than where recordings were joined.
    """
    packets = list_packets(path, container, stream)
    shown = np.flatnonzero(~packets.is_hidden)  # the stamps of what an edit hides overlap the others
    restarts = shown[clock.restarts(packets.stamps_s[shown], packets.is_key[shown])].tolist()
    is_usable = np.ones(len(packets), bool)
    start = int(packets.is_key.argmax()) if len(packets) else 0
    is_usable[:start] = False
    _check_start(path, stream, packets, start)
    _check_breaks(path, packets, restarts, start)

    fresh_starts = set()
    for restart in restarts:
        key = restart + int(np.append(packets.is_key[restart:], True).argmax())
        if _is_cut(path, packets, is_usable, restart, key):
            is_usable[restart - 1 : key] = False  # the packet before a cut may lack its end
            is_usable[_leading(packets, key)] = False
            fresh_starts.add(key)

    is_frame = is_usable & ~packets.is_hidden & ~packets.is_note
    is_one_picture_each = "mp4" in container.format.name  # as the MP4 and QuickTime formats demand
    if is_frame.any() and (not is_one_picture_each or is_frame[_leading(packets, start)].any()):
        _leave_out_pictureless(path, packets, start, is_usable, is_frame)
    frame_of, stamps_s = _numbered(packets, is_frame, restarts)
    return FrameIndex(packets, frame_of, is_usable, frozenset(fresh_starts), stamps_s)


def _check_breaks(path: Path, packets: Packets, restarts: list[int], start: int) -> None:
    """Joining recordings leaves the same mark as losing bytes, but just before a restart or a keyframe."""
    for broken in np.flatnonzero(packets.is_broken & ~packets.is_hidden).tolist():
        stop = broken + 1 + _JOIN_REACH
        is_at_restart = any(broken <= restart < stop for restart in restarts)
        keys = broken + 1 + np.flatnonzero(packets.is_key[broken + 1 : stop])
        is_at_join = len(keys) > 0 and _ends_whole(packets.stamps_s[: keys[0]])
        if broken >= start and not (is_at_restart or is_at_join):
            raise InputError(f"{path}: is damaged or cut short near frame {broken}")


def _ends_whole(stamps_s: np.ndarray) -> bool:
    """Whether no frame is missing among the last few of a recording."""
    last_s = np.sort(stamps_s[-2 * clock.REORDER_DEPTH :])[-clock.REORDER_DEPTH :]
    steps_s = np.diff(last_s)
    return bool(len(steps_s) and steps_s.max() < _STEP_WITH_A_HOLE * np.median(steps_s))


def _check_start(path: Path, stream: av.VideoStream, packets: Packets, start: int) -> None:
    """A recording may begin between keyframes, but not if the file's own index lists an earlier one."""
    listed = next((entry for entry in stream.index_entries if entry.is_keyframe), None)
    if start and listed and listed.timestamp < packets.seek_stamps[start]:
        raise InputError(f"{path}: is damaged at frame 0")


def _is_cut(path: Path, packets: Packets, is_usable: np.ndarray, restart: int, key: int) -> bool:
    """Whether the packets from a `restart` of the clock to the next `key` lack the pictures that they build on."""
    if key == restart:
        return False
    if packets.is_broken[max(restart - _JOIN_REACH, 0) : restart + 1].any():
        return True
    gives_picture = _try_decoding(path, packets, is_usable[:key], may_fail=range(key))
    return not (gives_picture | packets.is_note[:key])[restart - 1 :].all()


def _leading(packets: Packets, key: int) -> np.ndarray:
    """The packets that are stored after a keyframe and shown before it. They may refer to what came before it."""
    following = np.arange(key + 1, min(key + clock.REORDER_DEPTH, len(packets)))
    return following[packets.stamps_s[following] < packets.stamps_s[key]] if len(following) else following


def _leave_out_pictureless(
    path: Path, packets: Packets, start: int, is_usable: np.ndarray, is_frame: np.ndarray
) -> None:
    """Clear, in both masks, the leading packets that do not decode, and in `is_frame` all that give no picture."""
    leading = _leading(packets, start)
    stop = start + len(leading) + _TRIAL_PACKETS
    gives_picture = _try_decoding(path, packets, is_usable[:stop], may_fail=leading)
    lost = leading[~gives_picture[leading] & is_frame[leading]]
    is_usable[lost] = is_frame[lost] = False
    if (is_frame[:stop] & ~gives_picture).any():
        # As in interlaced H.264 with a packet for each field. Only decoding all of it tells which packets count.
        is_frame &= _try_decoding(path, packets, is_usable, may_fail=leading)


def _try_decoding(path: Path, packets: Packets, is_usable: np.ndarray, *, may_fail: Container[int]) -> np.ndarray:
    """Whether each of the first `len(is_usable)` packets gives a picture. Those in `may_fail` may be damaged."""
    gives_picture = np.zeros(len(is_usable), bool)

    def note(pictures: list[av.VideoFrame]) -> None:
        for picture in pictures:
            if picture.pts is not None:
                gives_picture[picture.pts] = not (picture.is_corrupt and picture.pts in may_fail)

    with open_video(path) as (container, stream):
        stream.codec_context.thread_count = 1  # so that an error comes from the packet that caused it
        filled = (packet for packet in container.demux(stream) if packet.size)
        for number, packet in zip(range(len(is_usable)), filled, strict=False):
            packet.pts = number
            try:
                note(stream.decode(packet) if is_usable[number] else [])
            except av.InvalidDataError:
                if number not in may_fail and not packets.is_note[number]:
                    raise
        note(stream.decode())
    return gives_picture


def _numbered(packets: Packets, is_frame: np.ndarray, restarts: list[int]) -> tuple[np.ndarray, np.ndarray | None]:
    """`FrameIndex.frame_of` and `FrameIndex.stamps_s`."""
    frame_of = np.full(len(packets), NO_FRAME)
    if not is_frame.any() or np.isnan(packets.stamps_s[is_frame]).any():
        frame_of[is_frame] = np.arange(is_frame.sum())
        return frame_of, None
    shown, parts_s = [], []
    for start, stop in pairwise([0, *restarts, len(packets)]):
        part = start + np.flatnonzero(is_frame[start:stop])
        if len(part):
            stamps_s = clock.without_strays(packets.stamps_s[part])
            order = stamps_s.argsort(kind="stable")
            shown.append(part[order])
            parts_s.append(stamps_s[order])
    frame_of[np.concatenate(shown)] = np.arange(is_frame.sum())
    return frame_of, clock.joined(parts_s)
