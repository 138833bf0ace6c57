"""Hangs, blow-ups and installation, each in a process that can be stopped."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import skpointfeat

PRELUDE = """
import numpy as np
from sklearn.pipeline import make_pipeline
from skpointfeat import *

random = np.random.default_rng(0)
everything = make_pipeline(
    CanonicalPoseAligner(n_jobs=2),
    ELMDistanceFieldEmbedder(m=32, radius_mode="knn", n_neighbors=8, n_jobs=2),
    ConeODFTransformer(directions=12, n_jobs=2),
    PointPooling(n_jobs=2),
)
clouds = [random.random((n, 3)) for n in (100, 200, 300, 10_000)]
"""


def run(code, prelude=PRELUDE, **options):
    command = [sys.executable, "-c", prelude + textwrap.dedent(code)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=180, **options)
    assert done.returncode == 0, done.stderr


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_child_works():
    run("""
        import multiprocessing
        expected = everything.fit_transform(clouds)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            for found in pool.map(everything.transform, [clouds] * 2):
                assert np.array_equal(found, expected)
    """)


def test_threads_can_share_an_estimator():
    run("""
        from concurrent.futures import ThreadPoolExecutor
        everything.fit(clouds[:1])
        with ThreadPoolExecutor(6) as pool:
            results = list(pool.map(everything.transform, [clouds] * 12))
        assert all(np.array_equal(found, everything.transform(clouds)) for found in results)
    """)


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's peak memory")
def test_outliers_and_copies_do_not_blow_up():
    # A quadratic search would take far longer than the time allowed.
    run("""
        from pathlib import Path
        surface = random.random((200_000, 3)) * [1, 1, 0.01]
        for cloud in (
            np.vstack([surface, [1e9, 1e9, 1e9]]),
            np.vstack([np.full((200_000, 3), 0.5), surface[:2000]]),
        ):
            for step in (
                CanonicalPoseAligner(),
                ELMDistanceFieldEmbedder(k=8),
                ELMDistanceFieldEmbedder(k=8, radius=0.01, radius_mode="absolute"),
                ConeODFTransformer(directions=12, half_angles=60, pivot="xyz"),
                PointSampler(),
                PointSampler(method="voxel"),
                StrayPointFilter(),
            ):
                assert np.isfinite(step.fit_transform([cloud])[0]).all()
        peak_kb = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
        assert int(peak_kb) < 1_000_000, peak_kb
    """)


def test_works_when_no_cache_folder_can_be_made(tmp_path):
    # Files stand where the folders would go, which stops even a privileged user.
    package = tmp_path / "skpointfeat"
    shutil.copytree(
        Path(skpointfeat.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    for folder in (package, package / "_kernels"):
        (folder / "__pycache__").touch()
    home = tmp_path / "home"
    home.touch()
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(home))
    code = """
        import pathlib, sys, skpointfeat
        assert pathlib.Path.cwd() in pathlib.Path(skpointfeat.__file__).parents
        assert "torch" not in sys.modules
        aligner = skpointfeat.CanonicalPoseAligner(method=None)
        assert aligner.fit_transform([[[0, 0, 0], [4, 0, 0]]])[0][1, 0] == 1
    """
    run(code, prelude="", cwd=tmp_path, env=os.environ | blocked)


@pytest.mark.parametrize(("library", "extra"), [("skorch", "nn"), ("matplotlib", "plot")])
def test_the_core_needs_no_extra_and_a_missing_one_says_what_to_install(library, extra):
    code = f"""
        import sys, pytest
        from skpointfeat.metrics import scene_miou
        assert scene_miou([[0, 1]], [[0, 1]]) == 1
        assert not {{"torch", "matplotlib"}} & set(sys.modules)
        sys.modules["{library}"] = None
        with pytest.raises(ImportError, match=r"pip install .skpointfeat.{extra}"):
            import skpointfeat.{extra}
    """
    run(code, prelude="")
