import io

import pandas as pd
import pytest

from torchmes.action_units import UNIT_NAMES, ActionUnit, format_units, parse_units
from torchmes.blendshapes.channels import TABLE
from torchmes.events import EVENT_COLUMNS, SPEECH_COLUMNS, UNUSABLE_COLUMNS, Events

from tests.support import made_up_events

ADDED = ["action_units", "face", "subject", "emotion"]


def test_columns_with_a_default_may_be_left_out():
    whole = made_up_events()
    given = whole.table.drop(columns=ADDED).assign(mine=1)
    events = Events(given, whole.unusable.drop(columns=["part", "face"]), whole.speech.drop(columns="face"))
    assert list(events.table) == [*EVENT_COLUMNS, "mine"] and list(EVENT_COLUMNS)[-4:] == ADDED
    assert events.table[ADDED].drop_duplicates().to_numpy().tolist() == [["", 1, "", ""]]
    assert list(events.unusable) == list(UNUSABLE_COLUMNS) and set(events.unusable.part) == {"face"}
    assert list(events.speech) == list(SPEECH_COLUMNS) and not events.several_faces and "face" not in given
    with pytest.raises(ValueError, match="apex"):
        Events(given.drop(columns="apex"))


def test_blank_cells_of_a_file_stay_blank():
    events = made_up_events()
    assert Events(pd.read_csv(io.StringIO(events.table.to_csv(index=False))), events.unusable, events.speech) == events


def test_speech_is_carried_along():
    a, b = made_up_events("a"), made_up_events("b")
    both = Events.joined([b, Events(), a])
    assert list(both.speech.video) == ["a", "b"] and both.of("b") == b and both.of("c") == Events()
    assert a[:1].speech.equals(a.speech) and a != Events(a.table, a.unusable) and "1 of speech" in repr(a)


def test_subjects_are_filled_where_known():
    both = Events.joined([made_up_events("a"), made_up_events("b")]).with_subjects({"a": "007"})
    assert dict(zip(both.table.video, both.table.subject, strict=True)) == {"a": "007", "b": ""}
    assert both.with_subjects({}) == both and Events().with_subjects({"a": "1"}) == Events()


@pytest.mark.parametrize("side", ["", "left", "right"])
def test_action_units_survive_their_text(side):
    units = [ActionUnit(number, side) for number in sorted(UNIT_NAMES)]
    assert parse_units(format_units(reversed(units))) == units


def test_the_units_of_blendshape_events_have_names():
    assert set(TABLE.action_unit.dropna()) <= set(UNIT_NAMES)
