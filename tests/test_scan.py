"""One scan in tiles."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from clouds import SURVEY, blob, street
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline, make_pipeline

from skpointfeat import (
    CanonicalPoseAligner,
    ConeODFTransformer,
    CovarianceFeatures,
    ELMDistanceFieldEmbedder,
    transform_scan,
)
from skpointfeat._kernels import tiles

POINTS = street(20_000)[0] + SURVEY
SCAN = np.column_stack([np.vstack([POINTS, POINTS[:500]]), np.arange(20_500)])


@pytest.fixture(scope="module")
def features():
    return make_pipeline(
        CovarianceFeatures(n_neighbors=(8, 100)),
        make_pipeline(ELMDistanceFieldEmbedder(k=5, radius=0.5, radius_mode="absolute")),
        "passthrough",
        CovarianceFeatures(radius=(0.5, 4), resolution=3, best_scale=True),
        ELMDistanceFieldEmbedder(k=4, m=16),
        ConeODFTransformer(directions=12, n_neighbors=9),
    ).fit([SCAN[:100]])


@pytest.fixture(scope="module")
def expected(features):
    return features.transform([SCAN])[0]


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_a_scan_equals_the_pipeline(features, expected, n_jobs):
    assert_array_equal(transform_scan(features, SCAN, n_jobs=n_jobs), expected)


@pytest.mark.parametrize("tile_points", [400, 10**6])
def test_the_tiles_leave_no_seams(features, expected, monkeypatch, tile_points):
    monkeypatch.setattr(tiles, "_TILE_POINTS", tile_points)
    # The embedder works in float32, about the middle of each tile.
    assert_allclose(transform_scan(features, SCAN), expected, rtol=0, atol=1e-5)


def test_to_disk(features, expected, tmp_path, capsys):
    path = tmp_path / "features.npy"
    path.write_text("earlier")
    mapped = transform_scan(features, SCAN, path=str(path), verbose=True)
    assert isinstance(mapped, np.memmap)
    assert_array_equal(np.load(path), expected)
    assert list(tmp_path.iterdir()) == [path]
    assert "100%" in capsys.readouterr().err


def test_float32_features_of_survey_coordinates(features, expected):
    found = transform_scan(features, SCAN, dtype="float32")
    assert_array_equal(found, expected.astype(np.float32), strict=True)


def test_a_scan_can_replace_the_file_that_it_is_mapped_from(tmp_path):
    path, descriptor = tmp_path / "scan.npy", CovarianceFeatures().fit([blob()])
    np.save(path, blob())
    found = transform_scan(descriptor, np.load(path, mmap_mode="r"), path=path)
    assert_array_equal(found, descriptor.transform([blob()])[0])


def test_a_failure_leaves_the_earlier_file(features, tmp_path):
    path = tmp_path / "features.npy"
    path.write_text("earlier")
    with pytest.raises(ValueError, match="NaN at row 20500"):
        transform_scan(features, np.vstack([SCAN, [np.nan] * 4]), path=path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_too_large_an_output_is_refused(features, tmp_path, monkeypatch):
    with pytest.raises(MemoryError, match="Pass a path"):
        transform_scan(features, np.broadcast_to(np.nan, (10**11, 4)))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(ValueError, match=r"out\.npy would take .* its disk has"):
        transform_scan(features, SCAN, path=tmp_path / "out.npy")


def test_bad_arguments(features, tmp_path):
    for other in (CanonicalPoseAligner().fit([SCAN]), None, Pipeline([("a", "passthrough")])):
        with pytest.raises(ValueError, match="features must be a descriptor"):
            transform_scan(other, SCAN)
    with pytest.raises(NotFittedError):
        transform_scan(make_pipeline(features, CovarianceFeatures()), SCAN)
    with pytest.raises(ValueError, match="fitted on 4"):
        transform_scan(features, POINTS)
    for name, value in {"path": tmp_path / "out.las", "dtype": int, "n_jobs": 0}.items():
        with pytest.raises(ValueError, match=f"{name} must be"):
            transform_scan(features, SCAN, **{name: value})
