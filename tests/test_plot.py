"""What the pictures hold, read back from their artists."""

from io import BytesIO

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import reference
from clouds import AWKWARD, SURVEY, blob, grid, rotation, sheet
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from skpointfeat import CanonicalPoseAligner, PointCloudSegmenter, PointPooling, plot
from skpointfeat import ConeODFTransformer as ODF
from skpointfeat import ELMDistanceFieldEmbedder as ELM
from skpointfeat.datasets import LazyClouds

CLOUD = blob(200)
SIDES = np.where(CLOUD[:, 0] > 1.4, "right", "left")


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    plt.close("all")


def drawn(ax, which=-1):
    """Give a 3-D scatter's points and their colours, in the order given."""
    scatter = ax.collections[which]
    values = scatter.get_array()
    return np.transpose(scatter._offsets3d), scatter._facecolors if values is None else values


def legend_of(ax):
    legend = ax.get_legend()
    pairs = zip(legend.get_texts(), legend.legend_handles, strict=True)
    return {text.get_text(): dot.get_color() for text, dot in pairs}


def render(axes):
    np.ravel(axes)[0].figure.savefig(BytesIO(), dpi=20)


def pixels(ax):
    """Give the figure as RGB from 0 to 1, with its bottom row first."""
    ax.figure.canvas.draw()
    return np.asarray(ax.figure.canvas.buffer_rgba())[::-1, :, :3] / 255


class Reach(ClassifierMixin, BaseEstimator):
    """Its score is how far a cloud reaches along x."""

    def fit(self, X=None, y=None):
        self.classes_ = np.array(["long", "short"])
        return self

    def decision_function(self, X):
        return np.array([1 - np.ptp(np.asarray(c["x"] if hasattr(c, "x") else c[:, 0])) for c in X])

    def predict(self, X):
        return self.classes_[(self.decision_function(X) > 0).astype(int)]


PICTURES = {
    "cloud": plot.plot_cloud,
    "clouds": lambda cloud, **options: plot.plot_clouds([cloud], ["a"], **options),
    "segmentation": lambda c, **o: plot.plot_segmentation(c, *np.ones((2, len(c))), **o),
    "alignment": lambda cloud, **o: plot.plot_alignment(CanonicalPoseAligner(), [cloud], **o),
    "field": lambda cloud, **options: plot.plot_distance_field(ELM(), cloud, 0, **options),
    "cones": lambda cloud, **options: plot.plot_cones(ODF(directions=12), cloud, **options),
    "importance": lambda cloud, **options: plot.plot_importance(Reach().fit(), cloud, **options),
}
each_picture = pytest.mark.parametrize("name", PICTURES)


@each_picture
def test_large_clouds_are_thinned_and_left_as_they_were(name):
    cloud = sheet(3000).astype(np.float32)
    cloud.setflags(write=False)
    axes = PICTURES[name](cloud, max_points=100)
    points = drawn(np.ravel(axes)[0], 0)[0]
    assert len(points) == 100
    assert cdist(points, cloud).min(axis=1).max() == 0


@pytest.mark.parametrize("name", [name for name in PICTURES if name != "importance"])
@pytest.mark.parametrize("kind", ["one point", "copies of one point", "flat"])
def test_degenerate_clouds_are_drawn_where_they_stand(name, kind):
    axes = PICTURES[name](cloud := AWKWARD[kind] + SURVEY)
    ax = np.ravel(axes)[0]
    limits = np.transpose([ax.get_xlim(), ax.get_ylim(), ax.get_zlim()])
    assert ((limits[0] < cloud) & (cloud < limits[1])).all()
    assert np.ptp(limits, axis=0).max() < 10
    render(axes)


@each_picture
def test_bad_clouds_are_refused_before_a_figure_is_made(name):
    with pytest.raises(ValueError, match="Cloud 0 has NaN at row 1, column 2"):
        PICTURES[name](np.array([[0, 0, 0], [1, 1, np.nan]]))
    with pytest.raises(ValueError, match="max_points"):
        PICTURES[name](CLOUD, max_points=0)
    assert not plt.get_fignums()


@each_picture
def test_given_axes_are_used_and_may_be_flat(name):
    figure, axes = plt.subplots(1, 3)
    single = name in ("cloud", "cones", "importance")
    found = np.ravel(PICTURES[name](CLOUD, **({"ax": axes[0]} if single else {"axes": axes})))
    assert list(found) == list(axes[: len(found)])
    assert plt.get_fignums() == [figure.number]
    assert_allclose(axes[0].collections[0].get_offsets(), CLOUD[CLOUD[:, 2].argsort(), :2])


def test_labels_have_their_legends_colours():
    labels = np.where(np.arange(200) < 5, "-1", SIDES)
    ax = plot.plot_cloud(CLOUD, labels=labels)
    (points, colours), legend = drawn(ax), legend_of(ax)
    assert list(legend) == ["left", "right", "no label"]
    assert_array_equal(points, CLOUD)
    assert_allclose(colours, [legend.get(label, legend["no label"]) for label in labels])


@pytest.mark.parametrize("n_classes", [2, 18, 50])
def test_every_class_has_its_own_colour(n_classes):
    colours = drawn(plot.plot_cloud(CLOUD, labels=np.arange(200) % n_classes))[1]
    assert len(np.unique(colours, axis=0)) == n_classes


def test_thinning_keeps_a_rare_class():
    cloud, labels = blob(5000), np.arange(5000) == 77
    points = drawn(plot.plot_cloud(cloud, labels=labels, max_points=50))[0]
    assert cloud[77].tolist() in points.tolist()


def test_users_text_is_not_mathematics():
    odd = [r"$\nothing$", "_hidden"]
    ax = plot.plot_cloud(CLOUD, labels=np.resize(odd, 200))
    assert len(legend_of(ax)) == 2
    render(ax)
    render(plot.plot_clouds([CLOUD] * 2, odd, odd[::-1]))
    render(plot.plot_cloud(pd.DataFrame(CLOUD, columns=[*"xyz"]).assign(**{odd[0]: 1}), values=3))


def test_values_may_be_a_column_a_name_or_an_array():
    values = np.arange(200.0)
    table = pd.DataFrame({"heat": values, "z": CLOUD[:, 2], "X": CLOUD[:, 0], "y": CLOUD[:, 1]})
    for cloud, given in [
        (table, "heat"),
        (np.c_[CLOUD, values], -1),
        (CLOUD, values),
        (CLOUD, values[:, None]),
    ]:
        points, found = drawn(plot.plot_cloud(cloud, values=given))
        assert_array_equal(np.c_[points, found], np.c_[CLOUD, values])
    rgb = np.random.default_rng(0).random((200, 3))
    assert_allclose(drawn(plot.plot_cloud(CLOUD, values=rgb))[1][:, :3], rgb)


def test_points_without_a_value_are_still_drawn():
    ax = plot.plot_cloud(np.c_[CLOUD, np.where(SIDES == "left", np.nan, 1)], values=3)
    assert_array_equal(drawn(ax, 0)[0], CLOUD[SIDES == "left"])
    assert_array_equal(drawn(ax, 1)[0], CLOUD[SIDES == "right"])


def test_the_up_axis_is_drawn_upright():
    assert_allclose(drawn(plot.plot_cloud(CLOUD, up_axis="y"))[0][:, 2], CLOUD[:, 1])


def test_a_second_cloud_widens_the_view():
    ax = plot.plot_cloud(CLOUD + 10, color="red", ax=plot.plot_cloud(CLOUD))
    assert ax.get_xlim()[0] < CLOUD[:, 0].min() < CLOUD[:, 0].max() + 10 < ax.get_xlim()[1]


def test_a_batch_shows_mistakes_then_each_class_and_reads_no_more():
    read = []
    clouds = LazyClouds(lambda index: read.append(index) or CLOUD + index, range(30))
    truth = np.repeat(["a", "b", "c"], 10)
    axes = plot.plot_clouds(clouds, truth, np.where(np.arange(30) == 15, "c", truth), max_clouds=4)
    assert [ax.get_title() for ax in axes] == ["15: b\npredicted c", "0: a", "10: b", "20: c"]
    assert read == [15, 0, 10, 20]
    assert_array_equal(drawn(axes[0])[0], CLOUD + 15)


def test_a_bad_cloud_is_named_by_its_place_and_source():
    clouds = LazyClouds(lambda name: CLOUD * (np.nan if name == "b.ply" else 1), ["a.ply", "b.ply"])
    with pytest.raises(ValueError, match=r"Cloud 1 \(b.ply\) has NaN"):
        plot.plot_clouds(clouds)


def test_truth_and_prediction_share_colours_and_mistakes_skip_unlabelled_points():
    truth, predicted = np.resize([1, 2, 2, -1], 200), np.resize([0, 2, 2, 2], 200)
    axes = plot.plot_segmentation(CLOUD, truth, predicted)
    true, guessed = (drawn(ax)[1] for ax in axes[:2])
    assert_array_equal((true == guessed).all(axis=1), truth == predicted)
    assert_array_equal(drawn(axes[2])[0], CLOUD[truth == 1])
    assert axes[2].get_title() == "Mistakes: 50 of 150 (33.3%)"
    thinned = plot.plot_segmentation(CLOUD, truth, predicted, max_points=10)
    assert thinned[2].get_title() == axes[2].get_title()


@pytest.mark.parametrize("up_axis", [None, "y"])
def test_alignment_shows_the_aligners_output_and_its_axes(up_axis):
    aligner, clouds = CanonicalPoseAligner(up_axis=up_axis), [CLOUD @ rotation(1), sheet()]
    axes = plot.plot_alignment(aligner, clouds)
    assert not hasattr(aligner, "n_features_in_")
    for (given, aligned), expected in zip(axes.T, aligner.fit_transform(clouds), strict=True):
        assert_allclose(drawn(aligned)[0], expected, atol=1e-9)
        lines = np.array([np.transpose(line.get_data_3d())[:2] for line in given.lines])
        along = (drawn(given)[0] - lines[0, 0]) @ (lines[:, 1] - lines[:, 0]).T
        assert_allclose(along / abs(along).max(), expected / abs(expected).max(), atol=1e-9)


@pytest.mark.parametrize("mode", ["relative", "absolute", "knn"])
@pytest.mark.parametrize(("plane", "columns"), [("xz", [0, 2]), ("xy", [0, 1])])
def test_the_field_and_its_reconstruction_match_the_formulas(mode, plane, columns):
    cloud = sheet(150)
    elm = ELM(radius_mode=mode, n_neighbors=20, activation="leaky_relu", random_state=None)
    axes = plot.plot_distance_field(elm.fit([cloud]), cloud + SURVEY, 7, plane=plane)
    field, rebuilt = (ax.images[0].get_array()[::10, ::10] for ax in axes[1:])
    places = np.zeros((11, 11, 3))
    places[..., columns] = np.stack(np.meshgrid(*[np.linspace(-1, 1, 11)] * 2), axis=-1)
    places, samples, layer = places[~field.mask], elm.sample_points_, elm.hidden_weights_
    radius = reference.elm_radius(cloud, elm.radius, mode, 20)
    expected = cdist(cloud[7] + radius * places, cloud).min(axis=1) / radius
    assert_allclose(field.compressed(), expected, atol=1e-6)
    (weights,) = reference.elm_weights(cloud, samples, layer, radius, 0.01, [7])
    summed = np.c_[places, np.full(len(places), samples.std())] @ layer.T
    assert_allclose(rebuilt.compressed(), np.maximum(summed, 0.01 * summed) @ weights, atol=1e-4)


def test_the_default_slice_cuts_across_the_surface():
    axes = plot.plot_distance_field(ELM(), grid(21, 1, 21), 220)
    assert "y" in axes[1].get_xlabel() + axes[1].get_ylabel()


@pytest.mark.parametrize(
    ("up_axis", "turn"), [("z", np.eye(3)), ("y", [[1, 0, 0], [0, 0, 1], [0, -1, 0]])]
)
def test_spikes_are_the_cones_shares(up_axis, turn):
    odf, rows = ODF(directions=12).fit([CLOUD]), [5, -1, 60]
    ax = plot.plot_cones(odf, CLOUD, rows, half_angle=50, up_axis=up_axis)
    assert odf.pivot == "xy"
    paths = np.array([np.transpose(line.get_data_3d()).reshape(3, 3, 3) for line in ax.lines])
    assert_allclose(paths[0, :, 0], CLOUD[rows] @ turn)
    shares = reference.cone_shares(CLOUD, odf.directions_, [50], [32], None, rows).T
    spikes = paths[:, :, 1] - paths[:, :, 0]
    expected = odf.directions_[:, None] * (shares / shares.max(axis=0))[..., None]
    assert_allclose(spikes / np.linalg.norm(spikes, axis=2).max(), expected @ turn, atol=1e-6)


def test_importance_is_the_lead_lost_with_the_points():
    line = np.c_[np.linspace(0, 2, 201), np.zeros((201, 2))]
    options = {"n_patches": 201, "patch_share": 1e-3}
    # Each patch is one point, and only an end shortens the line.
    expected = np.r_[0.01, np.zeros(199), 0.01]
    model = Reach().fit()
    assert_allclose(plot.point_importance(model, line, **options), expected, atol=1e-12)
    table = pd.DataFrame(line[:, ::-1], columns=[*"zyx"])
    found = plot.point_importance(model, table, label="short", **options)
    assert_allclose(found, -expected, atol=1e-12)
    assert_allclose(drawn(plot.plot_importance(model, line, **options))[1], expected, atol=1e-12)


@pytest.mark.parametrize("head", [SVC(), RandomForestClassifier(20, random_state=0)])
def test_importance_finds_the_part_that_tells_classes_apart(head):
    clouds = np.random.default_rng(0).random((31, 100, 3))
    labels = np.arange(31) % 3
    for cloud, label in zip(clouds, labels, strict=True):
        cloud[:3, label] += 4
    pooling = PointPooling(regions="all", statistics="max")
    model = make_pipeline(pooling, head).fit(clouds[1:], labels[1:])
    assert plot.point_importance(model, clouds[0]).argmax() < 3


def search_over(grid, kind=GridSearchCV, **options):
    rows = np.random.default_rng(0).normal(size=(120, 2))
    return kind(SVC(), grid, cv=2, **options).fit(rows, rows.prod(axis=1) > 0)


def curve(ax):
    return ax.containers[0].lines[0].get_xydata()


def test_a_curve_joins_the_best_scores_at_each_value():
    search = search_over({"C": [10, 0.01, 1], "gamma": ["scale", 0.01], "tol": [0.001]})
    axes = plot.plot_search(search)
    assert [ax.get_xlabel() for ax in axes] == ["C", "gamma"]
    scores = pd.DataFrame(search.cv_results_).groupby("param_C")["mean_test_score"].max()
    assert_allclose(curve(axes[0]), scores.reset_index())
    assert [tick.get_text() for tick in axes[1].get_xticklabels()] == ["scale", "0.01"]
    assert_allclose(
        axes[0].lines[-1].get_xydata(), [[search.best_params_["C"], search.best_score_]]
    )
    bar = (
        axes[0]
        .containers[0]
        .lines[2][0]
        .get_segments()[list(scores.index).index(search.best_params_["C"])]
    )
    assert_allclose(np.ptp(bar[:, 1]), 2 * search.cv_results_["std_test_score"][search.best_index_])
    assert axes[0].get_ylim() == axes[1].get_ylim()
    render(axes)


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::sklearn.exceptions.FitFailedWarning")
def test_several_grids_and_scorers_and_a_failed_candidate():
    grids = [{"C": [1, -1, 3]}, {"class_weight": [{0: 1, 1: 2}, None]}]
    search = search_over(grids, scoring=["accuracy", "f1"], refit="f1")
    first, second = plot.plot_search(search)
    assert_allclose(curve(first), np.c_[[1, 3], search.cv_results_["mean_test_f1"][[0, 2]]])
    assert len(curve(second)) == 2
    (ax,) = plot.plot_search(search, "C", metric="accuracy")
    assert_allclose(curve(ax)[:, 1], search.cv_results_["mean_test_accuracy"][[0, 2]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.plot_cloud(np.stack([CLOUD] * 2)), "cloud must be one cloud"),
        (lambda: plot.plot_cloud(CLOUD, labels=SIDES[1:]), "each of the 200 points"),
        (lambda: plot.plot_cloud(CLOUD, labels="chair"), "each of the 200 points"),
        (lambda: plot.plot_cloud(CLOUD, labels=SIDES, values=2), "only one of"),
        (lambda: plot.plot_cloud(CLOUD, values=SIDES), "pass labels"),
        (lambda: plot.plot_cloud(CLOUD, values=3), "a column number below 3"),
        (lambda: plot.plot_cloud(CLOUD, values=CLOUD), "from 0 to 1"),
        (lambda: plot.plot_cloud(CLOUD, c=CLOUD[:, 0]), "pass values="),
        (lambda: plot.plot_cloud(CLOUD, s=CLOUD[:, 0]), "cannot differ"),
        (lambda: plot.plot_cloud(CLOUD, labels=SIDES, classes=["left"]), "includes"),
        (lambda: plot.plot_cloud(CLOUD, up_axis="up"), "up_axis"),
        (lambda: plot.plot_clouds(CLOUD), "wrap it in a list"),
        (lambda: plot.plot_clouds([CLOUD], ["a", "b"]), "2 labels for 1"),
        (lambda: plot.plot_clouds([CLOUD] * 2, axes=plt.gca()), "at least 2 matplotlib axes"),
        (lambda: plot.plot_segmentation(CLOUD, SIDES, SIDES == "left"), "one holds text"),
        (lambda: plot.plot_alignment(ELM(), [CLOUD]), "a CanonicalPoseAligner"),
        (lambda: plot.plot_distance_field(ODF(), CLOUD, 0), "ELMDistanceFieldEmbedder"),
        (lambda: plot.plot_distance_field(ELM(), CLOUD, 200), "a row number below 200"),
        (lambda: plot.plot_cones(ODF(), CLOUD, [0, 200]), "a row number below 200"),
        (lambda: plot.point_importance(PointCloudSegmenter(), CLOUD), "classifier of whole"),
        (lambda: plot.point_importance(Reach().fit(), CLOUD, label="wide"), "label must be"),
        (lambda: plot.point_importance(Reach().fit(), np.ones((9, 3))), "one distinct point"),
        (lambda: plot.plot_search(search_over({"C": [1]}), "k"), r"of \['C'\]"),
    ],
)
def test_errors_say_what_is_wrong(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_models_must_be_fitted():
    with pytest.raises(NotFittedError):
        plot.plot_search(GridSearchCV(SVC(), {"C": [1]}))
    with pytest.raises(NotFittedError):
        plot.plot_importance(Reach(), CLOUD)


@pytest.mark.parametrize("sides", [(1, 1, 1), (1, 1, 4), (40, 3, 1), (1, 1, 0)])
def test_a_cloud_fills_its_axes_and_stays_inside_from_any_heading(sides):
    ax, spans = plot.plot_cloud(grid(4, 4, 4) * sides, color=np.array([1.0, 0, 0])), []
    for heading in (-60, 0, 45):
        ax.view_init(azim=heading)
        rows, columns = np.nonzero(pixels(ax)[..., 1] < 0.5)
        x, y = ax.transAxes.inverted().transform(np.c_[columns, rows]).T
        assert -0.01 < min(x.min(), y.min()) < max(x.max(), y.max()) < 1.01
        spans += [np.ptp(x), np.ptp(y)]
    assert max(spans) > 0.85


@pytest.mark.parametrize("options", [{}, {"marker": "x"}, {"lw": 1}])
def test_points_show_and_the_legend_fits(options):
    ax = plot.plot_cloud(CLOUD, labels=np.full(200, "a rather long name for a class"), **options)
    image = pixels(ax)
    assert (image[..., 2] - image[..., 0] > 0.3).sum() > 2000
    assert ax.get_legend().get_window_extent().x1 <= ax.figure.bbox.x1


def test_classes_keep_their_colours_when_others_are_absent():
    for labels, classes in [(np.array([0, 3, 40]), None), (np.array([*"abc"]), [*"cbad"])]:
        every, some = (
            legend_of(plot.plot_cloud(CLOUD, labels=np.resize(own, 200), classes=classes))
            for own in (labels, labels[1:])
        )
        assert all((every[name] == colour).all() for name, colour in some.items())


def test_a_lone_mistake_shows_in_a_dense_cloud():
    cloud = np.random.default_rng(0).random((5000, 3))
    cloud[0] = 0.5
    ax = plot.plot_segmentation(cloud, np.ones(5000), np.arange(5000) > 0)[2]
    ax.set_title("")
    image, box = pixels(ax), ax.get_window_extent()
    assert (image[:, int(box.x0) : int(box.x1)].max(axis=2) < 0.3).sum() >= 4


@pytest.mark.parametrize(
    ("up_axis", "plane", "order"), [("z", "xz", [0, 1, 2]), ("y", "yz", [0, 2, 1])]
)
def test_a_slice_is_drawn_the_right_way_up(up_axis, plane, order):
    # The point is on top of a block, so the distance is great only above it.
    block = grid(9, 9, 9)[:, order]
    ax = plot.plot_distance_field(ELM(radius=0.6), block, 368, plane=plane, up_axis=up_axis)[1]
    image = pixels(ax)
    above, below = (
        image[y, x, 1] for x, y in ax.transData.transform([[0, 0.9], [0.1, -0.9]]).astype(int)
    )
    assert above > 0.7 > 0.5 > below


def test_importance_does_not_make_up_evidence():
    clouds, labels = np.array([CLOUD * (1 + 9 * (n % 3)) for n in range(6)]), np.arange(6) % 3
    nearest = make_pipeline(PointPooling(), KNeighborsClassifier(1)).fit(clouds, labels)
    ax = plot.plot_importance(nearest, CLOUD)
    assert ax.get_title() == "No one patch decides for 0"
    assert_allclose(ax.collections[0].to_rgba(0.0)[:3], 0.8)
    pairwise = make_pipeline(PointPooling(), SVC(decision_function_shape="ovo"))
    with pytest.raises(ValueError, match="'ovr'"):
        plot.point_importance(pairwise.fit(clouds, labels), CLOUD)


def test_a_halving_search_shows_all_candidates_and_the_star_is_the_choice():
    halving = search_over({"C": [0.1, 1, 10]}, HalvingGridSearchCV, min_resources=40)
    assert_allclose(
        curve(*plot.plot_search(halving))[:, 1], halving.all_cv_results_["mean_test_score"][:3]
    )
    (ax,) = plot.plot_search(search_over({"C": [0.01, 10]}, refit=lambda results: 0))
    assert ax.lines[-1].get_xdata().tolist() == [0.01]


def test_estimators_among_the_values_can_be_told_apart():
    pools = [PointPooling(features=ELM(k=k), regions="all") for k in (4, 5)]
    search = GridSearchCV(make_pipeline(pools[0], SVC()), {"pointpooling": pools}, cv=2)
    (ax,) = plot.plot_search(search.fit([CLOUD[:9]] * 4, [0, 1] * 2))
    first, second = (tick.get_text() for tick in ax.get_xticklabels())
    assert first != second
