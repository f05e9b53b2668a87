import nbformat
import pytest
from nbclient import NotebookClient

from tests.support import ROOT


@pytest.mark.parametrize(("name", "pictures"), [("m_pattern", 5), ("own_model", 0), ("intensity_and_blendshapes", 4)])
def test_notebook_runs_and_shows_its_pictures(tmp_path, monkeypatch, name, pictures):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    book = NotebookClient(nbformat.read(ROOT / f"notebooks/{name}.ipynb", 4), timeout=300).execute(cwd=tmp_path)
    shown = [output.get("data", {}) for cell in book.cells for output in cell.get("outputs", ())]
    assert sum(any(kind.startswith("image/") for kind in output) for output in shown) == pictures
    assert any("text/html" in output for output in shown)
