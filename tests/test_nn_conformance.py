"""What all four heads promise."""

import pickle
import pickletools

import numpy as np
import pandas as pd
import pytest
import torch
from clouds import AWKWARD, SURVEY, blob
from heads import (
    CLASSIFIERS,
    CLOUDS,
    SEGMENTERS,
    fitted,
    name_of,
    shares,
    targets,
    with_columns,
)
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from test_conformance import BAD_BATCHES, DATA_FREE_CHECKS

from skpointfeat import ELMDistanceFieldEmbedder, nn


@pytest.fixture(params=CLASSIFIERS + SEGMENTERS, ids=name_of)
def head(request):
    return clone(request.param)


def test_every_head_is_covered():
    heads = {name for name in nn.__all__ if hasattr(getattr(nn, name), "fit")}
    assert heads == set(map(name_of, CLASSIFIERS + SEGMENTERS))


@pytest.mark.parametrize("check", DATA_FREE_CHECKS)
def test_scikit_learns_checks_without_data(head, check):
    getattr(estimator_checks, check)(name_of(head), head)


def test_every_parameter_is_documented(head):
    names = {
        name for line in head.__doc__.splitlines() for name in line.split(" : ")[0].split(", ")
    }
    assert head.get_params(deep=False).keys() <= {name.strip() for name in names}


def test_unfitted(head):
    with pytest.raises(NotFittedError):
        head.predict(CLOUDS)


def test_fit_changes_no_parameter_input_or_global_state(head):
    before = pickle.dumps((head.get_params(), CLOUDS, torch.get_rng_state().numpy()))
    assert fitted(head) is head
    shares(pickle.loads(pickle.dumps(head)))
    assert pickle.dumps((head.get_params(), CLOUDS, torch.get_rng_state().numpy())) == before
    assert head.n_features_in_ == 3


def test_the_seed_alone_decides_the_result(head):
    expected = shares(fitted(head))
    assert_allclose(expected.sum(axis=1), 1, rtol=1e-6)
    torch.manual_seed(123)
    fitted(head, with_columns(CLOUDS, range(12)))
    with torch.no_grad():
        assert_array_equal(shares(fitted(head, n_jobs=1, cache_size=0)), expected)
    assert_array_equal(shares(fitted(clone(head), n_jobs=3, cache_size=0.005)), expected)
    assert not np.allclose(shares(fitted(head, random_state=1)), expected)


def test_batch_mates_never_change_a_prediction(head):
    X = [*CLOUDS, blob(700), blob(2)]
    assert_array_equal(shares(fitted(head), X), np.vstack([shares(head, [c]) for c in X]))


def test_position_size_and_point_order_are_ignored(head):
    expected, cloud = shares(fitted(head), [blob(200)]), blob(200)
    assert_allclose(shares(head, [cloud * 30 + SURVEY]), expected, atol=1e-4)
    order = np.random.default_rng(0).permutation(200)
    moved = expected if is_classifier(head) else expected[order]
    assert_allclose(shares(head, [cloud[order]]), moved, atol=1e-5)


def test_real_size_is_kept_when_asked(head):
    fitted(head, scale=False)
    assert not np.allclose(shares(head, [3 * c for c in CLOUDS]), shares(head), atol=1e-3)


@pytest.mark.parametrize(("axis", "lying"), [("y", [0, 2, 1]), ("x", [2, 1, 0])])
def test_up_axis(head, axis, lying):
    X = [cloud[:, lying] * np.where(np.arange(3) == 2, -1, 1) for cloud in CLOUDS]
    expected = shares(fitted(head))
    assert_allclose(shares(fitted(head, X, up_axis=axis), X), expected, atol=1e-5)


def test_containers_and_types(head):
    array = np.stack([cloud[:40] for cloud in CLOUDS])
    y = targets(head) if is_classifier(head) else np.stack([p[:40] for p in targets(head)])
    expected = shares(head.fit(array, y), array)
    assert type(head.predict(array)) is np.ndarray
    assert type(head.predict(list(array))) is (np.ndarray if is_classifier(head) else list)
    series = pd.Series(np.fromiter(array, object), range(50, 62))
    for X in (list(array), array.tolist(), series, np.asfortranarray(array)):
        assert_array_equal(shares(head.fit(X, pd.Series(list(y), range(50, 62))), X), expected)
    assert_allclose(shares(head, array.astype(np.float32)), expected, atol=0.02)
    assert np.isfinite(shares(head.fit((array * 99).astype(int), y), array.astype(">f2"))).all()


@pytest.mark.parametrize("batch_size", [1, 11, 500])
def test_any_batch_size(head, batch_size):
    assert np.isfinite(shares(fitted(head, batch_size=batch_size, max_epochs=1))).all()


def test_degenerate_clouds(head):
    X = list(AWKWARD.values())
    y = np.arange(len(X)) % 2 if is_classifier(head) else [np.arange(len(c)) % 2 for c in X]
    assert np.isfinite(shares(head.fit(X, y), X)).all()


def test_a_channels_units_do_not_matter(head):
    heat = [cloud[:, 0] ** 2 for cloud in CLOUDS]
    plain, huge = with_columns(CLOUDS, heat), with_columns(CLOUDS, [1e9 + 2**16 * h for h in heat])
    expected = shares(fitted(head, plain, mixed_precision=False), plain)
    assert_allclose(shares(fitted(head, huge), huge), expected, atol=0.02)


def test_pickles_hold_public_classes_and_plain_arrays(head):
    expected = shares(fitted(head))
    stored = pickle.dumps(head)
    opened = pickle.loads(pickle.dumps(pickle.loads(stored)))
    assert_array_equal(shares(opened), expected)
    assert opened.net_.history[:, "train_loss"] == head.net_.history[:, "train_loss"]
    words = {word for _, word, _ in pickletools.genops(stored) if isinstance(word, str)}
    modules = {word for word in words if "skpointfeat" in word or "orch" in word}
    assert modules == {"skpointfeat", "skpointfeat.nn"}
    with pytest.raises(ValueError, match="newer skpointfeat"):
        head.__setstate__({**head.__getstate__(), "_format_version": 99})


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_model_marked_for_a_gpu_predicts_without_one_but_does_not_fit(head):
    expected = shares(fitted(head))
    assert_array_equal(shares(pickle.loads(pickle.dumps(head.set_params(device="cuda")))), expected)
    with pytest.raises(ValueError, match="device must be"):
        fitted(head)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_model_trained_on_a_gpu_gives_the_same_on_the_cpu(head):
    expected = shares(fitted(head, device="cuda"))
    opened = pickle.loads(pickle.dumps(head)).set_params(device="cpu")
    assert_allclose(shares(opened), expected, atol=1e-3)


def test_a_failed_fit_leaves_the_old_model(head):
    expected = shares(fitted(head))
    with pytest.raises(ValueError, match="y has"):
        head.fit(with_columns(CLOUDS, range(12)), targets(head)[:5])
    assert_array_equal(shares(head), expected)


def test_grid_search_over_the_features(head):
    if "odf" in head.get_params():
        grid = {"odf__directions": [12, 42], "odf__n_neighbors": [(4, 9)]}
    else:
        grid = {"features__k": [8, 12], "features__m": [20], "features__radius": [0.2]}
    search = GridSearchCV(head, grid, cv=2, error_score="raise", n_jobs=2)
    search.fit(CLOUDS, targets(head))
    assert (search.cv_results_["mean_test_score"] > 0).all()
    assert len(search.predict(CLOUDS)) == 12


def test_as_the_last_step_of_a_pipeline(head):
    model = make_pipeline(ELMDistanceFieldEmbedder(), type(head)(max_epochs=1))
    grid = {"elmdistancefieldembedder__k": [4, 9]}
    with config_context(transform_output="pandas"):
        search = GridSearchCV(model, grid, cv=2, error_score="raise").fit(CLOUDS, targets(head))
    assert search.best_estimator_[-1].n_features_in_ == 3 + search.best_estimator_[0].k


def test_the_papers_sizes_train(head):
    assert np.isfinite(shares(fitted(head, preset="paper", max_epochs=1), CLOUDS[:1])).all()


def test_progress_is_shown_only_when_asked_for(head, capsys):
    shares(fitted(head))
    assert tuple(capsys.readouterr()) == ("", "")
    shares(fitted(head, verbose=True))
    shown = capsys.readouterr().err
    assert all(text in shown for text in ("6/6", "train_loss", "12/12"))


def test_bad_batches(head):
    fitted(head)
    for X, message in BAD_BATCHES.values():
        with pytest.raises(ValueError, match=message):
            head.fit(X, targets(head))
        with pytest.raises(ValueError, match=message):
            head.predict(X)
    with pytest.raises(ValueError, match=r"Cloud 0 has 4 columns.*fitted on 3"):
        head.predict(with_columns(CLOUDS, range(12)))


@pytest.mark.parametrize("bad", ["nonsense", -2.5, np.nan, [3], {"a": 1}], ids=str)
def test_every_parameter_is_checked(head, bad):
    for name in head.get_params(deep=False):
        if name != "ignore_label" or bad not in ("nonsense", -2.5):
            with pytest.raises(ValueError, match=f"{name} must be"):
                fitted(clone(head), **{name: bad})


@pytest.mark.parametrize(
    "bad", [{"head_widths": ()}, {"head_widths": 8}, {"dropout": 1}, {"mean_pool": "no"}], ids=str
)
def test_module_parameters_are_checked(head, bad):
    with pytest.raises(ValueError, match=r"module_params\[.*must be"):
        fitted(head, module_params=bad)
