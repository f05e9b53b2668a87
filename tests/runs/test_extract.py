from tests.support import run


def test_abpn_windows_of_an_earlier_run_do_not_stay_under_another_subject(clip, store, tmp_path):
    out, subjects = tmp_path / "out", tmp_path / "who.csv"
    command = ("extract", clip, "--format", "abpn", "--store", store, "--out", out)
    assert run(*command).status == 0
    subjects.write_text(f"video,subject\n{clip.stem},ann\n")
    assert "not of this run" not in run(*command, "--subjects", subjects).err
    assert {path.parent.name for path in out.glob("abpn/*/*/*")} == {"ann"}

    mine = out / "abpn/train/ann/mine.npz"
    mine.write_text("mine")
    assert "1 file(s) among the windows are not of this run" in run(*command, "--subjects", subjects).err
    assert mine.exists()
