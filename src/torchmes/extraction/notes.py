"""Telling the user whose face a motion is."""

from collections.abc import Sequence

from torchmes.motion.record import Motion


def faces_note(motion: Motion) -> list[str]:
    """The `motion`'s own notes, and which face was followed if its video shows several."""
    most = int(motion.faces.max())
    if most < 2 or motion.person:
        return list(motion.notes)
    which = f"face {motion.settings.face} from the left" if motion.settings.face else "the largest"
    _, x, y = motion.first_sight()
    followed = f"followed {which}, first seen at x={x:.0f}, y={y:.0f}"
    return [*motion.notes, f"{motion.video} shows {most} faces; {followed}. --face N picks another"]


def people_note(people: Sequence[Motion]) -> list[str]:
    """Who has which number, if these are the motions of several `people` in one video."""
    if len(people) < 2:
        return []
    sights = []
    for motion in people:
        time_s, x, y = motion.first_sight()
        sights.append(f"face {motion.person} at x={x:.0f}, y={y:.0f} from {time_s:.1f} s")
    return [f"{people[0].video} shows {len(people)} people: {'; '.join(sights)}"]
