"""Miniature copies of each standard dataset, with its quirks."""

import json
import shutil

import cv2
import openpyxl
import pandas as pd
import pytest
import xlwt

import torchmes
from torchmes.corpus.inputs import find_corpus
from torchmes.errors import InputError
from torchmes.features import WindowDataset, named_features

from tests.support import CLIP, run


def xlsx(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    path.parent.mkdir(parents=True, exist_ok=True)
    book.save(path)
    return path


def frames(folder, pattern, numbers, pictures=None):
    folder.mkdir(parents=True)
    for place, number in enumerate(numbers):
        content = cv2.imencode(".jpg", pictures[place][..., ::-1])[1].tobytes() if pictures else b""
        (folder / pattern.format(number)).write_bytes(content)


def casme_sq(root, extra=()):
    events = [
        (1, "disgust1_1", 22, 27, 34, "1+2", "negative", "micro-expression", "disgust", *extra),
        (1, "disgust1_2", 55, 97, 0, 12, "positive", "macro-expression", "happiness", *extra),
        (),
        (2, "anger1_1", 10, 0, 30, "R14", "others", "macro-expression", "anger", *extra),
        (2, "anger1_2", 20, 60, 50, 4, "negative", "macro-expression", "anger", *extra),
    ]
    rules = {
        "naming rule1": [(15, "s15", 1), (15, "s15", 1), (16, "s16", 2)],
        "naming rule2": [("0101", "disgust1"), (401, "anger1")],
    }
    return xlsx(root / "CAS(ME)^2code_final.xlsx", CASFEcode_final=events, **rules)


def samm(root, title_rows=9):
    header = (
        "Subject",
        "Filename",
        "Inducement Code",
        "Onset",
        "Apex",
        "Offset",
        "Duration",
        "Type",
        "Action Units",
        "Notes",
    )
    rows = [
        ("006", "006_1_2", 1, 101, 120, 160, 60, "Micro - 1/2", "4", None),
        (6, "006_1_3", 1, 200.6, -1, 400.2, 200, "Macro", "12A", "blink"),
        (7, "007_6_1", 6, 0, 50, 900, 900, "Macro", 12, None),
        (7, "007_6_1", 6, 950, 960, 990, 41, "Micro - 1/2", 7, None),
        (7, "007_6_9", 6, None, None, None, None, "Macro", 7, "not coded"),
    ]
    return xlsx(
        root / "SAMM_LongVideos_V3_Release.xlsx",
        Notes=[("Read me",)],
        FACS_Movement_Only=[*[("SAMM",)] * title_rows, header, *rows],
    )


def casme_ii(root):
    header = (
        "Subject",
        "Filename",
        None,
        "OnsetFrame",
        "ApexFrame",
        "OffsetFrame",
        None,
        "Action Units",
        "Estimated Emotion",
    )
    rows = [
        ("01", "EP02_01f", None, 46, 59, 86, None, "4+L10", "happiness"),
        (2, "EP02_01f", None, 5, "/", 70, None, 12, "others"),
    ]
    return xlsx(root / "CASME2-coding-20140508.xlsx", Sheet1=[header, *rows])


def casme_3(root):
    header = ("Subject", "Filename", "Onset", "Apex", "Offset", "AU", "Expression type", "Objective class")
    rows = [
        ("spNO.1", "a", "22", "27", "34", "4", "Micro-expression", "III"),
        ("spNO.12", "B", "55", "70", "97", "12", "Macro-expression", "I"),
    ]
    book = xlwt.Workbook()
    sheet = book.add_sheet("AU+Emotion")
    for y, row in enumerate((header, *rows)):
        for x, cell in enumerate(row):
            sheet.write(y, x, cell)
    book.save(root / "CAS(ME)3_part_A_v2.xls")
    return root / "CAS(ME)3_part_A_v2.xls"


def samm_short(root):
    header = "Subject,Filename,Inducement Code,Onset Frame,Apex Frame,Offset Frame,Duration,Micro,Estimated Emotion"
    rows = [
        ("006", "006_1_2", 1, 5562, 5588, 5632, 71, "Micro - 1/2", "Anger"),
        (7, "007_6_1", 6, 11, 20, 40, 30, "Micro - 1/2", "Other"),
    ]
    return xlsx(root / "SAMM_Micro_FACS_Codes_v2.xlsx", MICRO_ONLY=[("notes",), (), header.split(","), *rows])


def casme_3_micro(root):
    header = ("Subject", "Filename", "Onset", "Apex", "Offset", "AU", "Objective class", "emotion")
    rows = [("spNO.1", "a", 22, 27, 34, 4, "III", "anger")]
    return xlsx(root / "cas(me)3_part_A_ME_label_JpgIndex_v2.xlsx", label=[header, *rows])


CASME_SQ = [
    "15_0101,s15,micro,21,26,33",
    "15_0101,s15,macro,54,96,96",
    "16_0401,s16,macro,9,,29",
    "16_0401,s16,macro,19,,49",
]
SAMM = [
    "006_1,006,micro,100,119,159",
    "006_1,006,macro,200,,399",
    "007_6,007,macro,0,49,899",
    "007_6,007,micro,949,959,989",
]
SAMM_REPAIRS = ["left out", "fractional", "onset before the first", "no apex", "repeat an earlier"]


@pytest.mark.parametrize(
    ("make", "expected", "repairs"),
    [
        (casme_sq, CASME_SQ, ["no usable offset", "no apex", "apex outside"]),
        (lambda root: casme_sq(root, ("one more",)), CASME_SQ, ["no usable offset", "no apex", "apex outside"]),
        (samm, SAMM, SAMM_REPAIRS),
        (lambda root: samm(root, 0), SAMM, SAMM_REPAIRS),
        (casme_ii, ["sub01_EP02_01f,sub01,micro,45,58,85", "sub02_EP02_01f,sub02,micro,4,,69"], ["no apex"]),
        (casme_3, ["spNO.1_a,spNO.1,micro,21,26,33", "spNO.12_b,spNO.12,macro,54,69,96"], []),
        (casme_3_micro, ["spNO.1_a,spNO.1,micro,21,26,33"], []),
        (samm_short, ["006_1_2,006,micro,5561,5587,5631", "007_6_1,007,micro,10,19,39"], []),
    ],
)
def test_labels_prints_every_event_and_counts_each_repair(tmp_path, make, expected, repairs):
    result = run("labels", make(tmp_path).rename(tmp_path / "any name"))
    assert [",".join(line.split(",")[:6]) for line in result.out.splitlines()[1:]] == expected
    reported = [line for line in result.err.splitlines() if line.startswith("repair: 1 row(s)")]
    assert len(reported) == len(repairs) and all(words in line for words, line in zip(repairs, reported, strict=True))


@pytest.mark.parametrize(
    ("make", "folders", "expected", "fps"),
    [
        (
            casme_sq,
            ["cropped/15/15_0101disgustingteeth", "rawpic/s15/15_0101disgustingteth", "rawpic/s16/16_0401girlcrashing"],
            {"15_0101": 1, "16_0401": 2},
            30,
        ),
        (samm, ["SAMM_longvideos/006_1", "SAMM_longvideos/007_6"], {"006_1": 0, "007_6": 1}, 200),
        (samm_short, ["SAMM/006/006_1_2", "SAMM/007/007_6_1"], {"006_1_2": 0, "007_6_1": 1}, 200),
        (
            casme_ii,
            ["CASME2-RAW/sub01/EP02_01f", "Cropped/sub01/EP02_01f", "Cropped/sub02/EP02_01f"],
            {"sub01_EP02_01f": 0, "sub02_EP02_01f": 2},
            200,
        ),
        (
            casme_3,
            ["part_A/spNO.1/a/color", "part_A/spNO.1/a/depth", "part_A/spNO.12/b/color"],
            {"spNO.12_b": 2, "spNO.1_a": 0},
            30,
        ),
    ],
)
@pytest.mark.parametrize("where", ["in the root", "elsewhere", "as a table"])
def test_a_dataset_is_known_wherever_its_labels_are(tmp_path, make, folders, expected, fps, where):
    root = tmp_path / "data"
    for folder in folders:
        frames(root / folder, "img{}.jpg", (1, 2))
    labels = make(root if where == "in the root" else tmp_path)
    if where == "as a table":
        (tmp_path / "table.csv").write_text(run("labels", labels).out)
        labels = tmp_path / "table.csv"
    corpus = find_corpus([root], labels=None if where == "in the root" else labels)
    assert {one.name: (one.path, one.fps) for one in corpus.recordings} == {
        name: (root / folders[place], fps) for name, place in expected.items()
    }
    assert (
        set(corpus.labels.table.video) == set(expected) and len(set(corpus.subjects.values())) == 2 and not corpus.notes
    )


@pytest.mark.parametrize(
    ("makers", "folder", "title", "count"),
    [
        ((samm, samm_short), "videos/006_1", "SAMM-LV", 4),
        ((samm, samm_short), "videos/006_1_2", "SAMM", 2),
        ((casme_3, casme_3_micro), "spNO.1/a/color", "CAS(ME)3", 2),
    ],
)
def test_of_two_workbooks_the_one_that_fits_the_frames_is_used(tmp_path, makers, folder, title, count):
    for make in makers:
        make(tmp_path)
    frames(tmp_path / folder, "{}.jpg", (1, 2))
    labels = find_corpus([tmp_path]).labels
    assert (labels.dataset.title, len(labels.table)) == (title, count)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Subject,Filename,OnsetFrame,OffsetFrame,Estimated Emotion", (3, "S03-01-002", 1, 40, "fear")),
        ("Subject,Filename,Onset,Offset,Type", (3, "003_1_1", 1, 40, "Micro")),
        ("Subject,Filename,Onset,Offset,Expression type", (3, "a", 1, 40, "Micro-expression")),
        ("Subject,Filename,Onset,Offset,AU", ("spNO.3", "a", 1, 40, 4)),
    ],
)
def test_another_datasets_workbook_never_gets_a_known_name(tmp_path, header, row):
    book = xlsx(tmp_path / "coding.xlsx", Sheet=[header.split(","), row])
    assert "is not the workbook of" in run("labels", book).err
    frames(tmp_path / "sub03/EP01_12", "{}.jpg", (1, 2))  # as in the first CASME, at another rate
    corpus = find_corpus([tmp_path])
    assert (corpus.labels, corpus.dataset, corpus.recordings[0].fps) == (None, None, None)
    assert "coding.xlsx: is not the workbook of a known dataset" in corpus.notes[0]


def test_a_workbook_of_another_dataset_than_the_frames_is_refused(tmp_path):
    frames(tmp_path / "data/spNO.1/a/color", "{}.jpg", (1, 2))
    with pytest.raises(InputError, match=r"workbook of SAMM-LV, but .*data holds CAS\(ME\)3"):
        find_corpus([tmp_path / "data"], labels=samm(tmp_path))


@pytest.mark.parametrize("mark", [".", ",", "\N{NO-BREAK SPACE}"])
def test_frames_with_parted_thousands_are_read_right_or_refused(tmp_path, mark):
    header = ("Subject", "Filename", "Inducement Code", "Onset", "Offset", "Micro")
    book = xlsx(tmp_path / "a.xlsx", Sheet=[header, (6, "006_1_2", 1, f"5{mark}562", f"5{mark}632", "Micro")])
    result = run("labels", book)
    assert ",5561,,5631," in result.out if mark.isspace() else "line 2: offset" in result.err and result.status == 1


def test_the_official_headers(data):
    tables = data / "awkward/tables"
    short = torchmes.read_labels(tables / "samm_short.xlsx")
    assert (short.dataset.title, list(short.table.video)) == ("SAMM", ["900_1_2"])
    long = find_corpus([tables / "sammlv_two_books"])
    assert (long.labels.dataset.title, long.videos, list(long.labels.table.video)) == ("SAMM-LV", ["900_1"], ["900_1"])
    micro = find_corpus([tables / "cas3_micro_list"]).labels.table
    assert micro[["video", "kind", "onset", "offset"]].to_numpy().tolist() == [["spNO.900_a", "micro", 15, 27]]
    apart = find_corpus([tables / "cas3_apart/data"], labels=tables / "cas3_apart/book.xlsx")
    assert [(one.name, one.fps) for one in apart.recordings] == [("spNO.900_a", 30), ("spNO.900_b", 30)]
    assert (
        torchmes.score(*map(torchmes.read_labels, (tables / "megc_entry.csv", tables / "sq_labels.csv")))["all"]["f1"]
        == 1
    )


def test_spot_on_a_root_scores_itself_beside_published_figures(tmp_path, renderer):
    root, out, pictures = tmp_path / "CASME_sq", tmp_path / "out", list(renderer.frames(CLIP))
    workbook = casme_sq(root)
    frames(root / "rawpic/s15/15_0101disgustingteeth", "img{:03d}.jpg", range(8, 121), pictures[7:])
    (root / "rawpic/s15/15_0101disgustingteeth/img110.jpg").write_bytes(b"unreadable")
    frames(root / "rawpic/s16/16_0401girlcrashing", "img{:03d}.jpg", range(1, 60))
    result = run("spot", root, "--out", out, "--export", "megc")
    assert result.status == 3 and "16_0401girlcrashing: is damaged" in result.err
    assert "M-pattern  0.261" in result.out and "no usable offset" in result.err
    scores = pd.read_csv(out / "scores.csv").query("kind == 'all'").set_index("scope")
    assert scores.loc["overall", ["tp", "fp", "fn"]].tolist() == [2, 0, 2] and list(scores.loc["subject"].f1) == [1, 0]
    events, submitted = pd.read_csv(out / "events.csv"), pd.read_csv(out / "cas_pred.csv")
    assert list(submitted) == ["vid", "onset", "offset", "type"] and list(submitted.type) == ["me", "mae"]
    assert list(submitted.onset) == list(events.onset + 1)

    events.assign(video="15_0101disgustingteeth").to_csv(tmp_path / "by_folder.csv")
    for table in (out / "events.csv", tmp_path / "by_folder.csv", out / "cas_pred.csv"):
        assert json.loads(run("score", table, workbook, "--json").out)["all"]["tp"] == 2


def test_labels_past_a_videos_end_are_cut_and_reported(tmp_path):
    from torchmes.corpus.labels import read_labels

    labels = read_labels(samm(tmp_path)).within({"007_6": 500})
    assert list(labels.table.offset) == [159, 399, 499, 989]
    assert "1 label(s) ran past" in labels.repairs[-2] and "1 label(s) start after" in labels.repairs[-1]


def test_other_workbooks_are_read_as_tables_or_refused(tmp_path):
    own = xlsx(
        tmp_path / "own.xlsx", Sheet=[("My study",), (), ("Video", "Kind", "Onset", "Offset"), ("a", "Micro", 0, 9)]
    )
    assert run("labels", own).out == "video,kind,onset,offset\na,micro,0,9\n"
    assert "is not the workbook of" in run("labels", xlsx(tmp_path / "other.xlsx", Sheet=[("a", 1)])).err
    own.write_bytes(own.read_bytes()[:300])
    assert "own.xlsx: is damaged" in run("labels", own).err


def test_names_are_stems_made_longer_only_where_shared(tmp_path):
    for name in (
        "s1/a.mp4",
        "s2/a.MP4",
        "s2/b.mp4",
        "s2/b.avi",
        "c.mov",
        ".hidden/d.mp4",
        "s1/run.json",
        "s1/report/clips/0a1.jpg",
        "s1/report/clips/b2c.jpg",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).touch()
    frames(tmp_path / "take.2", "{}.jpg", (1, 2))
    (tmp_path / "Labels.CSV").write_text(
        "video,kind,onset,offset\nC.mov,micro,1,2\ns1\\a.mp4,micro,1,2\ngone,micro,1,2\n"
    )
    corpus = find_corpus([tmp_path])
    assert sorted(corpus.videos) == ["b.avi", "b.mp4", "c", "s1/a", "s2/a", "take.2"]
    assert (
        list(corpus.labels.table.video) == ["c", "s1/a", "gone"]
        and "'gone'; their labels count as missed" in corpus.notes[0]
    )


def test_labels_that_name_paths_score_the_same_by_every_route(clip, store, tmp_path):
    corpus, names = tmp_path / "corpus", ["s1/clip", "s2/clip", "s2/other"]
    for name in names:
        (corpus / name).parent.mkdir(exist_ok=True, parents=True)
        shutil.copy2(clip, corpus / f"{name}.mp4")
    labels = pd.concat([CLIP.labels(f"{name}.mp4", 30) for name in names]).replace({"macro": "MaE"})
    labels.to_csv(corpus / "labels.csv")
    for options in ((), ("--labels", corpus / "labels.csv")):
        assert run("spot", corpus, "--out", tmp_path, "--store", store, "--no-report", *options).err == ""
        assert pd.read_csv(tmp_path / "scores.csv").f1[2] == 1
    assert json.loads(run("score", tmp_path / "events.csv", corpus / "labels.csv", "--json").out)["all"]["f1"] == 1
    motions = torchmes.extract_many(corpus, store=store)
    assert torchmes.score(torchmes.spot(motions), labels)["macro"]["tp"] == 3
    windows = WindowDataset({"other": named_features(motions["other"])}, labels)
    assert windows[0]["targets"][:, -1].sum() == 43

    with pytest.raises(InputError, match="could both be the video 'clip'"):
        torchmes.score(torchmes.spot(clip, store=store), labels)
