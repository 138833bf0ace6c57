import doctest
import re
import runpy
from pathlib import Path

import pytest

import skpointfeat
from skpointfeat import metrics, nn
from skpointfeat.datasets import LazyClouds, make_shapes

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "public",
    [
        *(getattr(skpointfeat, name) for name in skpointfeat.__all__),
        *(getattr(nn, name) for name in nn.__all__ if name.endswith(("Classifier", "Segmenter"))),
        metrics.instance_miou,
        metrics.scene_miou,
        make_shapes,
        LazyClouds,
    ],
)
def test_docstring_examples(public):
    examples = doctest.DocTestParser().get_doctest(public.__doc__, {}, public.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted > 0
    assert failed == 0


def test_the_quick_start_learns(capsys):
    runpy.run_path(str(ROOT / "examples" / "quick_start.py"), run_name="__main__")
    scores = re.findall(r"accuracy: ([\d.]+)", capsys.readouterr().out)
    assert len(scores) == 2
    assert min(map(float, scores)) > 0.8
