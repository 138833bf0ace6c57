import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_classification
from sklearn.kernel_ridge import KernelRidge
from sklearn.utils.estimator_checks import parametrize_with_checks

from skpointfeat import KernelRidgeClassifier
from skpointfeat._calibration import fit_calibration


def noisy_rows(n):
    return make_classification(n, 12, n_informative=8, n_classes=4, class_sep=1.3, random_state=0)


@parametrize_with_checks([KernelRidgeClassifier(), KernelRidgeClassifier(max_landmarks=25)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_matches_kernel_ridge():
    X, y = noisy_rows(300)
    targets = np.eye(4)[y[:200]]
    plain = KernelRidge(alpha=0.01, kernel="rbf", gamma=0.35 / X[:200].var(axis=0).sum())
    expected = plain.fit(X[:200], targets - targets.mean(0)).predict(X[200:]) + targets.mean(0)
    found = KernelRidgeClassifier().fit(X[:200], y[:200]).decision_function(X[200:])
    # The classes are nearly balanced, so each is lifted by nearly 1.
    assert_allclose(found / expected, np.tile(found[0] / expected[0], (100, 1)), rtol=1e-6)
    assert_allclose(found, expected, rtol=0.03)


def test_a_rare_class_stays_calibrated():
    X, y = make_classification(12_000, 6, weights=[0.93], class_sep=0.7, random_state=0)
    rare = KernelRidgeClassifier().fit(X[:2000], y[:2000]).predict_proba(X[2000:])[:, 1]
    assert rare.mean() == pytest.approx(y[2000:].mean(), abs=0.015)
    unsure = (rare > 0.2) & (rare < 0.8)
    assert rare[unsure].mean() == pytest.approx(y[2000:][unsure].mean(), abs=0.08)


def test_landmarks_approach_the_exact_solution():
    X, y = noisy_rows(3000)
    exact, reduced = (
        KernelRidgeClassifier(max_landmarks=n).fit(X[:2500], y[:2500]) for n in (2500, 900)
    )
    assert len(reduced.landmarks_) == 900
    assert (exact.predict(X[2500:]) == reduced.predict(X[2500:])).mean() > 0.97


def test_repeated_rows_do_not_break_landmarks():
    X, y = noisy_rows(20)
    head = KernelRidgeClassifier(max_landmarks=300).fit(np.tile(X, (50, 1)), np.tile(y, 50))
    assert head.score(X, y) == 1


@pytest.mark.parametrize("max_landmarks", [10_000, 500])
def test_probabilities_are_calibrated_on_new_rows(max_landmarks):
    X, y = noisy_rows(7000)
    # This penalty fits the training rows almost perfectly, so only held-out scores can do.
    head = KernelRidgeClassifier(alpha=1e-3, gamma=1, max_landmarks=max_landmarks).fit(
        X[:1000], y[:1000]
    )
    assert head.score(X[:1000], y[:1000]) > head.score(X[1000:], y[1000:]) + 0.07
    confidence, right = head.predict_proba(X[1000:]).max(axis=1), head.predict(X[1000:]) == y[1000:]
    bins = np.array_split(np.argsort(confidence), 10)
    assert np.mean([abs(confidence[part].mean() - right[part].mean()) for part in bins]) < 0.04


def test_a_few_easy_rows_do_not_claim_certainty():
    X = np.r_[np.zeros(5), np.ones(5)][:, None]
    assert 0.85 < KernelRidgeClassifier().fit(X, X[:, 0]).predict_proba(X).max() < 0.98


def test_random_labels_give_even_odds():
    X, y = noisy_rows(600)
    head = KernelRidgeClassifier().fit(X[:400], np.random.default_rng(0).permutation(y[:400]))
    assert head.predict_proba(X[400:]).max(axis=1).mean() < 0.32


@pytest.mark.parametrize("alpha", [0.01, 1e-7])
def test_float32_rows_give_the_same_model(alpha):
    X, y = noisy_rows(2600)
    X = np.float32(X + 1000)
    X[1] = X[0]
    found, expected = (
        KernelRidgeClassifier(alpha=alpha).fit(rows[:2200], y[:2200]).predict_proba(rows[2200:])
        for rows in (X, np.float64(X))
    )
    assert_allclose(found, expected, atol=3e-3)


@pytest.mark.parametrize("seed", range(5))
def test_no_curve_on_a_grid_calibrates_better(seed):
    random = np.random.default_rng(seed)
    codes = random.integers(4, size=60)
    scores = random.normal(0.1 + 0.6 * np.eye(4)[codes], 0.05 + 0.1 * seed)
    targets = (61 * np.eye(4)[codes] + 1 / 4) / 62

    def loss(floor, power):
        odds = (scores.clip(0) + floor) ** power
        pull = np.log(floor / 0.05) ** 2 + np.log(power / 2) ** 2
        return (pull - (targets * np.log(odds / odds.sum(axis=1, keepdims=True))).sum()) / 60

    curve = fit_calibration(scores, codes, np.full(4, 0.25))[1]
    grid = [loss(f, p) for f in np.geomspace(0.01, 2.5, 30) for p in np.geomspace(0.3, 50, 30)]
    assert loss(*curve) <= min(grid) + 1e-4


@pytest.mark.parametrize("max_landmarks", [100, 10_000])
def test_an_offset_changes_nothing(max_landmarks):
    X, y = noisy_rows(400)
    head = KernelRidgeClassifier(max_landmarks=max_landmarks)
    near, far = (
        head.fit(rows[:300], y[:300]).decision_function(rows[300:]) for rows in (X, X + 1e8)
    )
    assert_allclose(far, near, atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_class_has_landmarks(seed):
    X = np.random.default_rng(seed).normal(size=(3000, 4))
    y = np.where(np.arange(3000) < 4, 2, X[:, 0] > 0)
    X[:4] = X[:4] / 10 + 30
    head = KernelRidgeClassifier(max_landmarks=60, random_state=seed).fit(X, y)
    assert head.predict(X[:4] + 0.1).tolist() == [2] * 4


@pytest.mark.parametrize("right", [True, False])
def test_two_rows_do_not_decide_every_probability(right):
    scores = 0.5 * np.eye(14)[[0, 0] if right else [1, 2]] + 0.03
    floor, power = fit_calibration(scores, np.array([0, 0]), np.full(14, 1 / 14))[1]
    assert 0.02 < floor < 0.15
    assert 0.7 < power < 3
