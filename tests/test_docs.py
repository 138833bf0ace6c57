"""The docstrings' examples, the manual with its gallery, and the notebook."""

import ast
import doctest
import re
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest
from nbclient import NotebookClient

import skpointfeat
from skpointfeat import datasets, io, metrics, nn, plot

ROOT = Path(__file__).parents[1]
NOTEBOOK = ROOT / "examples" / "quick_start.ipynb"
PUBLIC = {
    name: getattr(module, name)
    for module in (skpointfeat, datasets, io, metrics, nn, plot)
    for name in module.__all__
}
#: For each example, how many pictures it draws, and the least of each score that it prints.
EXAMPLES = {
    "dask_cluster": (0, [0.9]),
    "descriptors": (4, []),
    "grid_search": (1, [0.7]),
    "lidar_tile": (2, [0.85]),
    "neural_heads": (1, [0.8, 0.8]),
    "own_folder": (2, [0.85]),
    "part_segmentation": (1, [0.8]),
    "quick_start": (0, [0.9, 0.8]),
    "rotation_invariance": (1, []),
    "shape_retrieval": (1, [0.8]),
}


def scores_in(text):
    return list(map(float, re.findall(r"(?:ccuracy|mIoU|at 4): (\d\.\d+)", text)))


def test_the_manual_builds_without_warnings_and_its_examples_learn(tmp_path):
    for folder in ("docs", "examples"):
        generated = shutil.ignore_patterns("api", "gallery")
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=generated)
    command = [sys.executable, "-m", "sphinx", "-W", "-q", "docs", "manual"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    # Sphinx silently overwrites a page that is named like one of its own, such as "search".
    for page in ROOT.glob("docs/*.md"):
        title = page.read_text("utf-8").splitlines()[0].removeprefix("# ")
        assert f"<h1>{title}" in (tmp_path / "manual" / f"{page.stem}.html").read_text("utf-8")

    pages = {path.stem: path.read_text("utf-8") for path in tmp_path.glob("docs/gallery/*.rst")}
    assert EXAMPLES.keys() == {path.stem for path in ROOT.glob("examples/*.py")}
    for name, (n_pictures, least) in EXAMPLES.items():
        assert len(list(tmp_path.glob(f"docs/gallery/images/sphx_glr_{name}_*.png"))) == n_pictures
        assert all(a >= b for a, b in zip(scores_in(pages[name]), least, strict=True)), name
        assert "Warning" not in pages[name]
    assert "without Dask: True" in pages["dask_cluster"]
    assert re.search(r"any +(\d\.\d+) +\1 +\1", pages["rotation_invariance"])


@pytest.mark.parametrize("name", [n for n, item in PUBLIC.items() if ">>>" in item.__doc__])
def test_docstring_examples(name):
    examples = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    plt.close("all")
    assert attempted > 0
    assert failed == 0


def test_every_public_name_is_in_the_api_and_every_estimator_has_an_example():
    assert PUBLIC.keys() <= set(re.findall(r"\w+", (ROOT / "docs" / "api.rst").read_text("utf-8")))
    assert all(">>>" in item.__doc__ for item in PUBLIC.values() if hasattr(item, "fit"))


def test_the_notebook_is_the_quick_start_with_pictures():
    cells = [cell for cell in nbformat.read(NOTEBOOK, 4).cells if cell.cell_type == "code"]
    plain = "\n".join(
        cell.source for cell in cells if "picture" not in cell.metadata.get("tags", [])
    )
    script = ast.parse(NOTEBOOK.with_suffix(".py").read_text("utf-8")).body[1:]
    assert ast.unparse(ast.parse(plain)) == ast.unparse(script)


def outputs_of(notebook, monkeypatch):
    monkeypatch.delenv("MPLBACKEND")
    monkeypatch.delenv("TQDM_DISABLE", raising=False)
    NotebookClient(notebook, timeout=600, kernel_name="python3").execute()
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def test_the_notebook_runs_with_pictures_and_progress_widgets(monkeypatch):
    outputs = outputs_of(notebook := nbformat.read(NOTEBOOK, 4), monkeypatch)
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 3
    assert min(scores_in("".join(output.get("text", "") for output in outputs))) > 0.8
    (widgets,) = notebook.metadata.widgets.values()
    states = [widget["state"] for widget in widgets["state"].values()]
    bars = [(state["value"], state["bar_style"]) for state in states if "bar_style" in state]
    assert sorted(bars) == [(60, "success"), (180, "success")]


def test_a_notebook_without_ipywidgets_gets_text_bars_and_no_warning(monkeypatch):
    source = """
import sys
sys.modules["ipywidgets"] = None
from skpointfeat import PointSampler
sampled = PointSampler(method="random", verbose=True).fit_transform([[[0, 0, 0]]])
"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
    text = "".join(output.text for output in outputs_of(notebook, monkeypatch))
    assert "PointSampler: 100%" in text
    assert "Warning" not in text
