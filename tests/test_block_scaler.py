import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.special import log_softmax
from sklearn.utils.estimator_checks import parametrize_with_checks

from skpointfeat import BlockScaler, KernelRidgeClassifier
from skpointfeat._kernel_tuning import _leave_one_out

ROWS = np.random.default_rng(0).normal(size=(600, 23))
LABELS = ROWS[:, :3].argmax(axis=1)
BLOCKS = {"signal": 3, "noise": 20}


@parametrize_with_checks([BlockScaler()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_the_loss_is_that_of_refitting_without_each_row_and_the_gradient_is_its_slope():
    rows, targets = ROWS[:30], np.eye(3)[LABELS[:30]]
    distances = np.array([cdist(part, part, "sqeuclidean") for part in np.hsplit(rows, [3])])
    logs = np.log([0.1, 0.02, 0.3, 5])
    kernel, shares = np.exp(-0.1 * distances[0] - 0.02 * distances[1]), targets.mean(axis=0)
    expected = []
    for left, kept in enumerate(~np.eye(30, dtype=bool)):
        dual = np.linalg.solve(kernel[kept][:, kept] + 0.3 * np.eye(29), targets[kept] - shares)
        expected.append(-log_softmax(5 * (kernel[left, kept] @ dual + shares)) @ targets[left])
    _, losses, gradient = _leave_one_out(logs, distances, targets)
    assert_allclose(losses, expected)
    slope = approx_fprime(logs, lambda own: _leave_one_out(own, distances, targets)[1].sum())
    assert_allclose(gradient, slope, rtol=1e-4)


def test_learnt_weights_predict_better():
    scores = []
    for blocks in (BLOCKS, None):
        scaler = BlockScaler(blocks=blocks).fit(ROWS[:150], LABELS[:150])
        rows = scaler.transform(ROWS)
        head = KernelRidgeClassifier(alpha=scaler.alpha_, gamma=scaler.gamma_)
        scores.append(head.fit(rows[:150], LABELS[:150]).score(rows[150:], LABELS[150:]))
    assert scores[0] > scores[1] + 0.05


def test_weights_are_shares_of_the_variance_whatever_the_units():
    scaler = BlockScaler(blocks=BLOCKS)
    rows = scaler.fit_transform(ROWS[:200], LABELS[:200])
    assert rows.var(axis=0).mean() == pytest.approx(1)
    assert rows[:, :3].var(axis=0).sum() / 23 == pytest.approx(scaler.weights_["signal"])
    changed = ROWS[:200] * np.repeat([1e-30, 1e30], [3, 20]) + np.repeat([0, 1e35], [3, 20])
    assert_allclose(scaler.fit_transform(changed, LABELS[:200]), rows, atol=1e-4)


@pytest.mark.parametrize(("optional", "width"), [("signal", 23), ("noise", 3)])
def test_an_optional_block_stays_only_if_it_helps(optional, width):
    scaler = BlockScaler(blocks=BLOCKS, optional=[optional]).fit(ROWS[:200], LABELS[:200])
    assert_array_equal(scaler.columns_, np.arange(width))


def test_the_columns_that_vary_most_are_kept():
    scaler = BlockScaler(max_columns=2).fit(ROWS[:, :4] * [1, 5, 0.1, 3], LABELS)
    assert scaler.get_feature_names_out(list("abcd")).tolist() == ["b", "d"]


@pytest.mark.parametrize("constant", [0.1, 1e9 + 0.1])
def test_a_constant_block_is_dropped(constant):
    rows = np.column_stack([ROWS[:, :3], np.full((600, 20), constant)])
    assert BlockScaler(blocks=BLOCKS, max_rows=50).fit(rows, LABELS).weights_["noise"] == 0


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("blocks", {"signal": 3}),
        ("blocks", [3, 20]),
        ("weights", {"other": 1}),
        ("weights", {"noise": -1}),
        ("optional", "noise"),
        ("optional", ["other"]),
        ("max_rows", 1),
        ("max_columns", 0),
        ("random_state", "x"),
    ],
)
def test_bad_parameters(name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        BlockScaler(**{"blocks": BLOCKS, name: value}).fit(ROWS, LABELS)


def test_a_value_beyond_all_that_were_seen_is_clipped():
    scaler = BlockScaler().fit([[-1, -1], [1, -1]] * 50 + [[0, 100]], [0, 1] * 50 + [0])
    far, edge = scaler.transform([[-1e9, 1e9], [-3 * (100 / 101) ** 0.5, 100]])
    assert_allclose(far, edge)


@pytest.mark.parametrize("seed", range(3))
def test_a_block_that_only_a_rare_class_needs_is_kept(seed):
    rare = np.arange(600) < 8
    rows = np.column_stack([ROWS[:, :3], ROWS[:, 3] + 20 * rare])
    scaler = BlockScaler(blocks={"a": 3, "b": 1}, optional=["b"], max_rows=80, random_state=seed)
    assert scaler.fit(rows, np.where(rare, 3, LABELS)).weights_["b"] > 0
