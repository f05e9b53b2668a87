"""`--exclude`: stretches that the user wants left out, such as instructions or a break."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from torchmes.corpus.inputs import Corpus
from torchmes.errors import InputError
from torchmes.io.finder import absolute
from torchmes.io.spans import read_spans


def with_exclusions(corpus: Corpus, path: Path | None) -> Corpus:
    """The `corpus`, whose recordings know the stretches that the table at `path` excludes. None changes nothing."""
    if path is None:
        return corpus
    spans = read_spans(path, {one.name: str(absolute(one.path)) for one in corpus.recordings})
    by_video = {video: tuple(zip(own.start_s, own.end_s, strict=True)) for video, own in spans.groupby("video")}
    unknown = sorted(map(str, by_video.keys() - set(corpus.videos)))
    if unknown and len(unknown) == len(by_video):
        raise InputError(f"{path}: names {unknown[0]!r}, but none of the inputs, such as {corpus.videos[0]!r}")
    notes = [f"{path}: {len(unknown)} video(s) are not among the inputs, such as {unknown[0]!r}"] if unknown else []
    recordings = [replace(one, excluded_s=by_video.get(one.name, ())) for one in corpus.recordings]
    return replace(corpus, recordings=recordings, notes=(*corpus.notes, *notes), tables=(*corpus.tables, path))


def outside_notes(corpus: Corpus, spans_s: Mapping[str, Sequence[float]]) -> list[str]:
    """A note for each video of `corpus` with an excluded stretch that misses it, as frames or milliseconds would.

    Args:
        corpus: From `with_exclusions`.
        spans_s: By video, when its first frame starts and its last one ends.
    """
    notes = []
    recordings = corpus.by_name
    for video, (first_s, last_s) in spans_s.items():
        outside = [(start, end) for start, end in recordings[video].excluded_s if start >= last_s or end <= first_s]
        if outside:
            start_s, end_s = outside[0]
            runs = f"which runs from {first_s:.2f} to {last_s:.2f} s"
            notes.append(f"--exclude: {start_s:g} to {end_s:g} s lies outside {video}, {runs}, and excludes nothing")
    return notes
