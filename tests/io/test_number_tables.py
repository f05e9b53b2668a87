"""The quick reader of numbers gives what the reader of text gives, wherever its blocks end."""

from unittest.mock import patch

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from torchmes.errors import InputError
from torchmes.io import number_tables
from torchmes.io.number_writing import write_number_table
from torchmes.io.tables import csv_text, read_parts

HEADER = ["note", "a", "b"]
plain = st.sampled_from(["0.25", "1", "-1.5E-3", ""])
odd = st.sampled_from(["nan", "N/A", "-", " 2 ", "0,5", '"0,5"', '"3"', "true", "x", "inf", "1\0", "NULL"])
notes = st.sampled_from(["", "yes", " so ", "NA", "007", '"two\nlines"', '"a;b"', 'it"s'])
regular_rows = st.tuples(notes, plain, plain).map(list)
odd_rows = st.one_of(
    st.tuples(notes, plain | odd, plain | odd).map(list),
    st.tuples(notes, plain, plain, plain).map(list),
    st.sampled_from([[], [" "], ["", "", ""], ["short", "1"], HEADER]),
)


def lacking(names):
    return "" if "a" in names else "a"


def limit_of(name):
    return None if name == "note" else number_tables.ANY_SIZE


def outcome(parts):
    """The rows by line, or the message. Which of several faults comes first depends on the parts' size."""
    try:
        tables = [part.cells[["note"]].assign(a=part.numbers("a"), b=part.numbers("b")) for part in parts]
    except InputError as error:
        return str(error)
    return pd.concat(tables).to_csv() if tables else ",note,a,b\n"


@settings(max_examples=100)
@given(st.lists(regular_rows, max_size=6), odd_rows, st.integers(0, 6), st.sampled_from(",;\t"), st.integers(1, 90))
def test_it_equals_the_reader_of_text(tmp_path_factory, rows, odd_row, place, separator, block):
    rows.insert(place, odd_row)
    if block % 2:
        rows += [["again", *rows[-1][1:]]] * 2
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    path.write_text("\n".join(separator.join(row) for row in (["A title"], HEADER, *rows)))
    with patch.object(number_tables, "_LEAST_BLOCK_CHARACTERS", block):
        quick = outcome(number_tables.read_number_parts(path, lacking, limit_of=limit_of))
    assert quick == outcome(read_parts(path, lacking))


def test_numbers_are_written_as_pandas_writes_them(tmp_path):
    values = np.random.default_rng(0).normal(size=(200, 3)) * (1, 1e-4, 1e6)
    values[5] = np.nan
    rounded = values.round(5) + 0.0
    table = pd.DataFrame(
        {"a, b": range(200), "c": rounded[:, 0].astype(np.float32), "d": rounded[:, 1], "e": rounded[:, 2]}
    )
    for rows in (table, table[:0]):
        write_number_table(tmp_path / "table.csv", rows)
        assert (tmp_path / "table.csv").read_text() == csv_text(rows)


def test_ordinary_files_take_the_quick_way(tmp_path):
    for text in (
        "note,a,b\r\nx,0.5,\r\n\r\ny,1,2",
        "note;a;b\nx;0,5;;\ny;1;2;\n",
        '"note", "a", "b"\n"x", .5, NA\ny,1,2',
    ):
        (path := tmp_path / "numbers.csv").write_text(text)
        (part,) = number_tables.read_number_parts(path, lacking, limit_of=limit_of)
        assert part.cells.a.tolist() == [0.5, 1] and part.cells.note.tolist() == ["x", "y"]
