import json

from torchmes.io.files import write_text
from torchmes.io.finder import Kind, find_inputs
from torchmes.io.output import OutputFolder


def tables_in(root):
    return [one.path.relative_to(root).as_posix() for one in find_inputs(root, [Kind.BLENDSHAPE_LOG])]


def spot_into(root):
    with OutputFolder(root, "blendshapes spot") as folder:
        for name in ("events.csv", "curves/a.csv"):
            write_text(folder / name, "ours")
        folder.commit({})


def test_a_run_hides_its_own_tables_and_none_of_the_users(tmp_path):
    theirs = ["a_pred.csv", "scores.csv", "clips/a.csv", "curves/b.csv"]
    for name in theirs:
        write_text(tmp_path / name, "theirs")
    spot_into(tmp_path)
    write_text(tmp_path / "events.csv", "edited")
    spot_into(tmp_path)
    assert tables_in(tmp_path) == theirs


def test_a_released_runs_tables_stay_hidden_after_a_new_run(tmp_path):
    inputs = {"a": {"path": str(tmp_path / "clips/a.csv")}}
    record = {"format": 1, "torchmes": "0.1.0", "command": "blendshapes spot", "inputs": inputs}
    write_text(tmp_path / "run.json", json.dumps(record))
    for name in ("log.csv", "candidates.csv", "clips/a.csv", "clips/log.csv"):
        write_text(tmp_path / name, "old")
    for _ in range(2):
        assert tables_in(tmp_path) == ["log.csv", "clips/a.csv"]
        spot_into(tmp_path)


def test_videos_frame_folders_and_landmarks_are_told_apart(tmp_path):
    names = "a.MP4 a.jpg ._a.MP4 .hidden/b.mp4 s1/1.png s1/2.png s2/c.avi s2/c.csv s3/1.pts s3/1.jpg labels.csv"
    for name in names.split():
        write_text(tmp_path / name, "")
    (tmp_path / "s1/loop").symlink_to(tmp_path)
    kinds = set(Kind) - {Kind.BLENDSHAPE_LOG}
    assert [(one.path.name, one.kind) for one in find_inputs(tmp_path, kinds)] == [
        ("a.MP4", Kind.VIDEO),
        ("s1", Kind.IMAGE_FOLDER),
        ("c.csv", Kind.LANDMARK_FILE),
        ("s3", Kind.LANDMARK_FOLDER),
    ]
