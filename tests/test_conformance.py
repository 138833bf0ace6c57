"""One suite for every estimator that takes clouds."""

import pickle
import pickletools

import numpy as np
import pandas as pd
import pytest
from backends import as_tested, on_cpu, on_every_backend
from clouds import blob
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks, get_tags

import skpointfeat
from skpointfeat import (
    CanonicalPoseAligner,
    ConeODFTransformer,
    CovarianceFeatures,
    ELMDistanceFieldEmbedder,
    PointCloudClassifier,
    PointCloudSegmenter,
    PointPooling,
    PointSampler,
    ShapeEmbedder,
    StrayPointFilter,
)
from skpointfeat.datasets import make_shapes

# Each estimator, with a change of parameter that changes its output.
CASES = [
    (CanonicalPoseAligner(), {"up_axis": "z"}),
    (ELMDistanceFieldEmbedder(), {"k": 8}),
    (ConeODFTransformer(directions=12), {"n_neighbors": (4, 9)}),
    (CovarianceFeatures(), {"n_neighbors": (5, 9)}),
    (PointSampler(n_points=50), {"method": "voxel"}),
    (StrayPointFilter(), {"threshold": 1}),
    (PointPooling(), {"regions": "all"}),
    (PointPooling(features=ELMDistanceFieldEmbedder(k=8), poses="half_turns"), {"features__m": 9}),
    (ShapeEmbedder(), {"rotation": None}),
    (PointCloudClassifier(), {"rotation": None}),
]
ARRAY, LABELS = make_shapes(12, 80, classes=["cup", "table"])
RAGGED = [cloud[: 60 + index] for index, cloud in enumerate(ARRAY)]

pytestmark = [
    on_every_backend,
    pytest.mark.parametrize("case", CASES, ids=lambda case: type(case[0]).__name__),
]
batches = pytest.mark.parametrize("X", [ARRAY, RAGGED], ids=["array", "ragged"])


@pytest.fixture
def estimator(case):
    return as_tested(case[0])


def output(fitted, X):
    return fitted.predict_proba(X) if is_classifier(fitted) else fitted.transform(X)


def run(estimator, X):
    return output(estimator.fit(X, LABELS), X)


def assert_same(found, expected):
    for one, other in zip(found, expected, strict=True):
        assert_allclose(one, other, rtol=0, atol=1e-9)


def gives_clouds(estimator):
    return not isinstance(estimator, PointPooling | ShapeEmbedder | PointCloudClassifier)


def as_model(estimator, **options):
    steps = [("it", estimator)]
    if gives_clouds(estimator):
        steps.append(("pool", PointPooling()))
    if not is_classifier(estimator):
        steps += [("scale", StandardScaler()), ("head", RidgeClassifier())]
    return Pipeline(steps, **options)


@on_cpu
def test_every_public_estimator_is_covered(case):
    public = [getattr(skpointfeat, name) for name in skpointfeat.__all__]
    on_clouds = {
        kind
        for kind in public
        if hasattr(kind, "fit") and get_tags(kind()).input_tags.three_d_array
    }
    # The segmenter takes other labels, and has a suite of its own.
    assert on_clouds - {type(estimator) for estimator, _ in CASES} == {PointCloudSegmenter}


DATA_FREE_CHECKS = [
    "check_estimator_cloneable",
    "check_estimator_repr",
    "check_no_attributes_set_in_init",
    "check_parameters_default_constructible",
    "check_get_params_invariance",
    "check_set_params",
    "check_do_not_raise_errors_in_init_or_set_params",
    "check_mixin_order",
    "check_valid_tag_types",
]


@pytest.mark.parametrize("check", DATA_FREE_CHECKS)
@on_cpu
def test_scikit_learns_checks_without_data(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, estimator)


def test_unfitted(estimator):
    with pytest.raises(NotFittedError):
        output(estimator, ARRAY)


def test_fit_keeps_parameters_and_counts_columns(estimator):
    before = pickle.dumps(estimator.get_params())
    assert estimator.fit(ARRAY, LABELS) is estimator
    assert pickle.dumps(estimator.get_params()) == before
    assert estimator.n_features_in_ == 3


def test_clone_and_refit_repeat_the_result(estimator):
    expected = run(estimator, ARRAY)
    assert_same(run(clone(estimator), ARRAY), expected)
    estimator.fit(np.dstack([ARRAY, ARRAY]), LABELS)
    assert_same(run(estimator, ARRAY), expected)
    if not is_classifier(estimator):
        assert_same(estimator.fit_transform(ARRAY), expected)


def test_set_params_takes_effect(estimator, case):
    before = run(estimator, ARRAY)
    after = run(estimator.set_params(**case[1]), ARRAY)
    assert not np.array_equal(after, before)
    assert_same(after, run(clone(estimator), ARRAY))


def test_pickles_name_only_public_classes(estimator):
    expected = run(estimator, RAGGED)
    stored = pickle.dumps(estimator)
    assert_same(output(pickle.loads(stored), RAGGED), expected)
    words = {word for _, word, _ in pickletools.genops(stored) if isinstance(word, str)}
    assert {word for word in words if "skpointfeat" in word or "numba" in word} == {"skpointfeat"}


def test_a_pickle_from_a_newer_format_is_refused(estimator):
    with pytest.raises(ValueError, match="newer skpointfeat"):
        estimator.__setstate__({**estimator.__getstate__(), "_format_version": 99})


def test_containers_and_types(estimator):
    expected = run(estimator, ARRAY)
    boxed = np.fromiter(ARRAY, object)
    for X in (list(ARRAY), tuple(ARRAY), ARRAY.tolist(), boxed, pd.Series(boxed, range(50, 62))):
        found = run(estimator, X)
        assert type(found) is (list if gives_clouds(estimator) else np.ndarray)
        assert_same(found, expected)
    assert type(expected) is np.ndarray
    for given in ("float32", "float64", "float16", "int32", ">f8", "object"):
        kept = given == "float32" and not is_classifier(estimator)
        assert run(estimator, (ARRAY * 100).astype(given)).dtype == (given if kept else "float64")


@batches
def test_input_is_left_unchanged_and_unshared(estimator, X):
    before = [cloud.copy() for cloud in X]
    for result, cloud in zip(run(estimator, X), X, strict=True):
        assert not np.shares_memory(result, cloud)
    assert_array_equal(np.vstack(X), np.vstack(before))


def test_read_only_and_non_contiguous_input(estimator):
    frozen = ARRAY.copy()
    frozen.flags.writeable = False
    strided = np.repeat(ARRAY, 2, axis=2)[:, :, ::2]
    for X in (frozen, np.asfortranarray(ARRAY), strided):
        assert_same(run(estimator, X), run(estimator, ARRAY))


def test_a_result_ignores_batch_mates(estimator):
    together = run(estimator, RAGGED)
    assert_same([output(estimator, [cloud])[0] for cloud in RAGGED], together)


def test_a_result_ignores_n_jobs(estimator):
    X = [*RAGGED[:5], blob(20_000), *RAGGED[6:]]
    for one, many in zip(
        run(estimator.set_params(n_jobs=1), X), run(estimator.set_params(n_jobs=3), X), strict=True
    ):
        assert_array_equal(one, many)


def test_channels_pass_through_and_every_column_is_named(estimator):
    X = np.dstack([ARRAY, np.full((12, 80), 7.0)])
    found = run(estimator, X)
    if is_classifier(estimator):
        assert found.shape == (12, len(estimator.classes_))
        return
    names = estimator.get_feature_names_out()
    assert names.dtype == object
    assert len(set(names)) == len(names) == found.shape[-1]
    named = list(estimator.get_feature_names_out(["e", "n", "h", "heat"]))
    if isinstance(estimator, ShapeEmbedder):
        assert_array_equal(found, run(clone(estimator), ARRAY))
    else:
        assert_array_equal(found[..., next(i for i, n in enumerate(named) if "heat" in n)], 7)
    with pytest.raises(ValueError, match="input_features"):
        estimator.get_feature_names_out(["x"])


@batches
def test_pandas_output(estimator, X):
    expected = as_model(estimator).fit(X, LABELS).decision_function(X)
    chosen = as_model(clone(estimator)).set_output(transform="pandas").fit(X, LABELS)
    assert_allclose(chosen.decision_function(X), expected)
    with config_context(transform_output="pandas"):
        configured = as_model(clone(estimator)).fit(X, LABELS)
        assert_allclose(configured.decision_function(X), expected)
    if not is_classifier(estimator):
        table = chosen[:-2].transform(X)
        assert isinstance(table, pd.DataFrame)
        assert_array_equal(table.columns, chosen[-3].get_feature_names_out())


@batches
def test_pipeline_memory(estimator, X, tmp_path):
    expected = as_model(clone(estimator)).fit(X, LABELS).decision_function(X)
    for _ in range(2):
        cached = as_model(estimator, memory=str(tmp_path)).fit(X, LABELS)
        assert_allclose(cached.decision_function(X), expected)


@batches
def test_cross_validation_and_parallel_grid_search(estimator, case, X):
    scores = cross_val_score(as_model(estimator), X, LABELS, cv=2, error_score="raise")
    assert scores.mean() > 0.8
    grid = {f"it__{name}": [estimator.get_params()[name], value] for name, value in case[1].items()}
    search = GridSearchCV(as_model(estimator), grid, cv=2, n_jobs=2, error_score="raise")
    assert search.fit(X, LABELS).cv_results_["mean_test_score"][0] == scores.mean()


def test_progress_is_shown_only_when_asked_for(estimator, capsys):
    run(estimator, ARRAY)
    assert capsys.readouterr().err == ""
    run(estimator.set_params(verbose=True), ARRAY)
    assert "12/12" in capsys.readouterr().err


def spoiled(cloud):
    return [*RAGGED[:9], cloud, *RAGGED[10:]]


BAD_BATCHES = {
    "nan": (spoiled(np.vstack([blob(), [0, np.nan, 0]])), "Cloud 9 has NaN at row 300.*Drop"),
    "infinity": (spoiled(np.vstack([[-np.inf, 0, 0], blob()])), "Cloud 9 has infinity.*Drop"),
    "overflow": (spoiled(blob() * 1e200), "Cloud 9 .*within"),
    "masked": (spoiled(np.ma.masked_greater(blob(), 2)), "Cloud 9 has masked"),
    "empty cloud": (spoiled(np.empty((0, 3))), "Cloud 9 is empty. Remove"),
    "empty clouds": (ARRAY[:, :0], "Cloud 0 is empty"),
    "no clouds": ([], "no clouds"),
    "one transposed": (spoiled(blob().T), r"Cloud 9 .*transposed.*cloud\.T"),
    "first transposed": ([blob().T, *RAGGED[1:]], "Cloud 0 .*transposed"),
    "transposed array": (ARRAY.transpose(0, 2, 1), "Cloud 0 .*transposed"),
    "transposed list": ([cloud.T for cloud in RAGGED], "Cloud 0 .*transposed"),
    "transposed with normals": (np.dstack([ARRAY] * 2).transpose(0, 2, 1), "Cloud 0 .*transposed"),
    "transposed with five columns": ([c[:, [0, 1, 2, 0, 0]].T for c in RAGGED], "transposed"),
    "lone cloud": (blob(12), r"wrap it in a list: \[cloud\]"),
    "lone nested list": (blob(12).tolist(), "wrap it in a list"),
    "lone table": (pd.DataFrame(blob(12)), "wrap it in a list"),
    "two columns": (ARRAY[:, :, :2], "Cloud 0 .*x, y and z"),
    "extra channel": (spoiled(np.ones((50, 4))), "Cloud 9 has 4 columns.*same channels"),
    "batch of batches": (ARRAY[:, None], "Cloud 0 has shape"),
    "text": (spoiled([["a", "b", "c"]]), "Cloud 9 .*numbers"),
    "uneven rows": (spoiled([[1, 2, 3], [4, 5]]), "Cloud 9 .*numbers"),
    "complex": (ARRAY * 1j, "Cloud 0 holds complex"),
    "generator": (iter(RAGGED), "in a list"),
}


@pytest.mark.parametrize("name", BAD_BATCHES)
def test_bad_batches(estimator, name):
    X, message = BAD_BATCHES[name]
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, LABELS)
    with pytest.raises(ValueError, match=message):
        output(estimator.fit(ARRAY, LABELS), X)


def test_a_changed_channel_count(estimator):
    with pytest.raises(ValueError, match=r"Cloud 0 has 6 columns.*fitted on 3"):
        output(estimator.fit(ARRAY, LABELS), np.dstack([ARRAY, ARRAY]))


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_error_late_in_a_long_batch_names_its_cloud(estimator, n_jobs):
    X = np.tile(ARRAY, (25, 1, 1))
    X[271, 5, 1] = np.nan
    with pytest.raises(ValueError, match="Cloud 271 has NaN at row 5, column 1"):
        output(estimator.set_params(n_jobs=n_jobs).fit(ARRAY, LABELS), X)


@pytest.mark.parametrize("bad", ["nonsense", -2.5, np.nan, [], {}], ids=str)
def test_every_parameter_is_checked(estimator, bad):
    for name in estimator.get_params(deep=False):
        if name == "memory" and isinstance(bad, str):  # Any word can name a folder.
            continue
        with pytest.raises(ValueError, match=f"{name} must be"):
            clone(estimator).set_params(**{name: bad}).fit(ARRAY, LABELS)
