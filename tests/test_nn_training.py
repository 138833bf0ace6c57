"""Learning, augmentation, the store and callbacks."""

import pickle

import numpy as np
import pytest
import torch
from clouds import blob, rotation, sheet
from heads import CLASSIFIERS, CLOUDS, LABELS, QUICK, SEGMENTERS, fitted, name_of, shares
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.preprocessing import FunctionTransformer
from skorch.callbacks import Callback, Checkpoint, EarlyStopping, EpochScoring, LRScheduler

from skpointfeat import ConeODFTransformer, PointSampler
from skpointfeat.datasets import make_shapes
from skpointfeat.nn import ODFNetClassifier, PointMLPClassifier
from skpointfeat.nn._augmentation import AUGMENTATIONS
from skpointfeat.nn._batches import Store

classifiers = pytest.mark.parametrize("head", CLASSIFIERS, ids=name_of)
heads = pytest.mark.parametrize("head", CLASSIFIERS + SEGMENTERS, ids=name_of)


def watched(X=CLOUDS, **parameters):
    """Fit a head, and give it with the clouds that its features saw in training."""
    seen = []
    spy = FunctionTransformer(lambda clouds: seen.extend(c.copy() for c in clouds) or clouds)
    head = PointMLPClassifier(features=spy, **{"max_epochs": 4, "n_jobs": 1, **parameters})
    head.fit(X, LABELS)
    # Before training, it sees one cloud for the width and all twelve for the scales.
    return head, seen[13:]


@pytest.mark.parametrize("kind", [PointMLPClassifier, ODFNetClassifier])
def test_the_defaults_learn_from_few_clouds(kind):
    X, y = make_shapes(80, 64, classes=["chair", "table", "cup", "lamp"])
    assert kind(batch_size=8).fit(X[:40], y[:40]).score(X[40:], y[40:]) >= 0.9


@classifiers
@pytest.mark.parametrize("classes", [(70, -3), ("b", "a"), (0.5, 2.5), ((1, 2), "x")], ids=str)
def test_any_labels(head, classes):
    y = [classes[index % 2] for index in range(12)]
    head = clone(head).set_params(max_epochs=30, batch_size=12, points_per_step=64).fit(CLOUDS, y)
    assert head.predict(CLOUDS).tolist() == y
    assert head.score(CLOUDS, y) == 1
    assert head.shape_vectors(CLOUDS).shape == (12, 256)


def test_without_augmentation_features_are_computed_once_while_they_fit():
    assert len(watched(augment=None)[1]) == 12
    assert 12 < len(watched(augment=None, cache_size=0.002)[1]) < 48
    assert len(watched(augment=None, cache_size=0)[1]) == 48


def test_the_store_keeps_to_its_bound():
    store, view = Store(250), (np.zeros(10), np.zeros(20, np.uint8))
    for number in range(3):
        for piece in range(4):
            store.put(piece, number, view)
    assert [store.get(piece, 2) is not None for piece in range(4)] == [True, True, False, False]
    assert store.get(0, 1) is None


def test_an_augmented_view_serves_until_its_points_are_used():
    X = [blob(64, seed) for seed in range(12)]
    assert len(watched(X, points_per_step=64)[1]) == 48
    assert len(watched(X, points_per_step=32)[1]) == 24


@pytest.mark.parametrize("name", AUGMENTATIONS)
def test_features_see_augmented_clouds_with_their_normals(name):
    plane = blob(30) * [1, 1, 0] @ rotation(1).T
    X = [np.c_[plane, np.tile(rotation(1)[:, 2], (30, 1)), np.arange(30)]] * 12
    matrices = []
    for cloud in watched(X, augment=name, normals=3)[1]:
        cloud = cloud[np.argsort(cloud[:, 6])]
        assert_allclose((cloud[:, :3] * cloud[:, 3:6]).sum(axis=1), 0, atol=1e-9)
        assert_allclose(np.linalg.norm(cloud[:, 3:6], axis=1), 1)
        matrices.append(np.linalg.lstsq(plane - plane.mean(axis=0), cloud[:, :3])[0])
    lengths = np.linalg.svd(np.array(matrices), compute_uv=False)[:, :2]
    assert np.allclose(lengths, 1) == (name != "stretch")
    assert np.allclose(matrices - matrices[0], 0, atol=1e-9) is False
    assert np.allclose(np.ptp(matrices, axis=0)[:, 2], 0) == (
        name not in ("stretch", "any_rotation")
    )
    n_poses = len(np.unique(np.round(matrices, 6) + 0.0, axis=0))
    assert n_poses == (4 if name in ("flips", "quarter_turns") else 48)


@pytest.mark.parametrize("kind", [PointMLPClassifier, ODFNetClassifier])
def test_features_from_an_earlier_step_are_not_augmented(kind):
    X = ConeODFTransformer(directions=12, pivot=None).fit_transform(CLOUDS)
    plain = shares(fitted(kind(augment=None, **QUICK), X), X)
    assert_array_equal(shares(fitted(kind(**QUICK), X), X), plain)
    plain = shares(fitted(kind(augment=None, **QUICK)))
    assert not np.allclose(shares(fitted(kind(**QUICK))), plain)


def test_the_default_can_tell_left_from_right():
    X = [blob(64, seed) * [1, (-1) ** seed, 1] for seed in range(80)]
    y = np.arange(80) % 2
    assert PointMLPClassifier(batch_size=8).fit(X[:60], y[:60]).score(X[60:], y[60:]) >= 0.85


@heads
def test_undeclared_normals_are_refused(head):
    X = [np.c_[c, c / np.linalg.norm(c, axis=1, keepdims=True)] for c in CLOUDS]
    with pytest.raises(ValueError, match=r"Cloud 0 has unit vectors.*normals=3"):
        fitted(clone(head), X)
    assert not np.allclose(*(shares(fitted(clone(head), X, normals=n), X) for n in (3, False)))


def test_votes_go_through_the_turns_and_can_change_after_fit():
    head, X = fitted(clone(CLASSIFIERS[1]), augment="quarter_turns", n_votes=4), [blob(30)]
    turned = [X[0][:, [1, 0, 2]] * [1, -1, 1]]
    assert_allclose(shares(head, turned), shares(head, X), atol=1e-5)
    head.set_params(n_votes=1)
    assert not np.allclose(shares(head, turned), shares(head, X), atol=1e-5)


def test_the_default_cones_can_be_searched_too():
    head = fitted(ODFNetClassifier(**QUICK), odf__directions=12)
    assert len(head.odf_.directions_) == head.module_params_["n_directions"] == 12


def test_a_classifiers_features_may_resample():
    head = fitted(PointMLPClassifier(features=PointSampler(n_points=20), max_epochs=25))
    assert head.score(CLOUDS, LABELS) == 1


def test_an_error_in_features_names_the_cloud():
    def spoil(clouds):
        return [cloud * (np.nan if len(cloud) == 7 else 1) for cloud in clouds]

    head = fitted(PointMLPClassifier(features=FunctionTransformer(spoil), **QUICK))
    X = [*CLOUDS[:9], blob(7), *CLOUDS[10:]]
    for call in (head.predict, lambda X: head.fit(X, LABELS)):
        with pytest.raises(ValueError, match=r"Cloud 9 has NaN.*output of features"):
            call(X)


@pytest.mark.parametrize("head", [CLASSIFIERS[1], SEGMENTERS[1]], ids=name_of)
@pytest.mark.parametrize("normals", [None, 3])
def test_odfnet_xyz_ignores_any_rotation(head, normals):
    def dressed(cloud, matrix):
        directions = np.sin(7 * cloud) / np.linalg.norm(np.sin(7 * cloud), axis=1, keepdims=True)
        return np.c_[cloud @ matrix, directions @ matrix][:, : 6 if normals else 3]

    X, unseen = [dressed(c, np.eye(3)) for c in CLOUDS], [*CLOUDS, sheet(500)]
    for invariant in (True, "inputs", False):
        head = fitted(clone(head), X, invariant=invariant, normals=normals)
        upright = shares(head, [dressed(cloud, np.eye(3)) for cloud in unseen])
        turned = shares(head, [dressed(c, rotation(seed)) for seed, c in enumerate(unseen)])
        assert np.allclose(turned, upright, rtol=0, atol=1e-4) == (invariant is True)


@pytest.mark.parametrize("odf_dir", [True, False])
@pytest.mark.parametrize("odf_glob", [True, False])
def test_block_ablations(odf_dir, odf_glob):
    head = fitted(clone(CLASSIFIERS[1]), odf_dir=odf_dir, odf_glob=odf_glob)
    names = " ".join(head.net_.module_.state_dict())
    assert ("odf_dir" in names, "odf_glob" in names) == (odf_dir, odf_glob)
    assert np.isfinite(shares(head)).all()


@heads
def test_nothing_is_withheld_unless_needed(head):
    def sizes(**parameters):
        history = fitted(clone(head), **parameters).net_.history
        batches = history[-1, "batches"]
        return [
            sum(b.get(f"{split}_batch_size", 0) for b in batches) for split in ("train", "valid")
        ]

    assert sizes() == sizes(callbacks=[EarlyStopping("train_loss")]) == [12, 0]
    assert sizes(callbacks=[EarlyStopping()]) == [11, 1]
    assert sizes(validation_fraction=0.25) == [9, 3]


@heads
def test_early_stopping_and_checkpoints(head, tmp_path):
    stop = EarlyStopping(patience=2, threshold=9, threshold_mode="abs")
    save = Checkpoint(dirname=str(tmp_path), f_pickle="net.pkl", load_best=True)
    head = fitted(clone(head), max_epochs=50, callbacks=[("save", save), stop], verbose=True)
    assert len(head.net_.history) <= 3
    assert 0 <= head.net_.history[-1, "valid_acc"] <= 1
    saved = torch.load(tmp_path / "params.pt")
    assert all(torch.equal(saved[k], v) for k, v in head.net_.module_.state_dict().items())
    assert stop.misses_ == 0
    assert_array_equal(shares(pickle.loads(pickle.dumps(head))), shares(head))


@classifiers
def test_epoch_scoring_agrees_with_the_recorded_accuracy(head):
    scoring = EpochScoring("accuracy", lower_is_better=False, name="theirs")
    jaccard = EpochScoring("jaccard_macro", lower_is_better=False, name="iou")
    callbacks = [("valid_acc", scoring), jaccard]
    history = fitted(clone(head), callbacks=callbacks, validation_fraction=0.4).net_.history
    assert_allclose(history[:, ["theirs", "iou"]], history[:, ["valid_acc", "valid_miou"]])


def test_a_users_schedule_replaces_ours():
    halve = LRScheduler("StepLR", step_size=1, gamma=0.5)
    head = fitted(clone(CLASSIFIERS[0]), callbacks=[halve], lr=0.04)
    assert [group["lr"] for group in head.net_.optimizer_.param_groups] == [0.01]


def test_ctrl_c_is_not_passed_off_as_a_finished_fit():
    class Interrupt(Callback):
        def on_batch_end(self, net, **kwargs):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fitted(clone(CLASSIFIERS[0]), callbacks=[Interrupt()])


def test_divergence_is_an_error():
    with pytest.raises(ValueError, match=r"diverged.*Lower lr"):
        fitted(clone(CLASSIFIERS[0]), lr=1e30)


def test_a_callback_without_its_validation_data():
    with pytest.raises(ValueError, match="validation_fraction is 0"):
        fitted(clone(CLASSIFIERS[0]), callbacks=[EarlyStopping()], validation_fraction=0)


def test_the_inner_net_refuses_raw_clouds():
    with pytest.raises(ValueError, match="estimator's own predict"):
        fitted(clone(CLASSIFIERS[0])).net_.predict(np.zeros((2, 9, 11), np.float32))


def test_clouds_are_turned_by_default_only_if_their_headings_vary():
    def augmentation(X, y, **options):
        return PointMLPClassifier(max_epochs=1, **options).fit(X, y).settings_["augment"]

    X, y = make_shapes(60, 128, rotation="z")
    assert augmentation(X, y) == augmentation(X[..., [0, 2, 1]], y, up_axis="y")
    assert augmentation(X, y) == ["stretch", "z_rotation"]
    assert augmentation(*make_shapes(60, 128, rotation=None)) == ["stretch"]
    # Here the heading is all that tells the classes apart.
    by_heading = [blob(64, seed) @ rotation(seed % 6, about_z=True) for seed in range(60)]
    assert augmentation(by_heading, np.arange(60) % 6) == ["stretch"]


def test_too_few_clouds_to_validate():
    with pytest.raises(ValueError, match="too few clouds"):
        PointMLPClassifier(callbacks=[EarlyStopping()]).fit(CLOUDS[:2], LABELS[:2])
