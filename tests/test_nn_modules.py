"""The torch modules and their parts, against plain versions."""

import numpy as np
import pytest
import torch
from clouds import AWKWARD, blob, grid
from heads import CLASSIFIERS, SEGMENTERS, fitted
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import clone
from skorch import NeuralNet
from torch.testing import assert_close

from skpointfeat import ConeODFTransformer
from skpointfeat._kernels.graph import neighbour_graph
from skpointfeat.datasets import make_shapes
from skpointfeat.nn import ODFNet, PointLoss, PointMLP, SegmentationODFNet, SegmentationPointMLP
from skpointfeat.nn._inputs import Inputs
from skpointfeat.nn._layers import GlobalPool, Norm
from skpointfeat.nn._odfnet_encoder import EdgeBlock
from skpointfeat.nn._optimizer import Muon


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("module", [PointMLP, ODFNet, SegmentationPointMLP, SegmentationODFNet])
def test_modules_learn_in_a_plain_net_with_a_last_batch_of_one(module):
    X, labels, parts = make_shapes(41, 32, classes=["cup", "table"], return_parts=True)
    X = ConeODFTransformer().fit_transform(X.astype(np.float32))
    y = parts if "Segm" in module.__name__ else (labels == "cup").astype(np.int64)
    net = NeuralNet(
        module,
        module__n_features=339,
        module__n_classes=9,
        criterion=PointLoss,
        optimizer=torch.optim.Adam,
        lr=0.003,
        batch_size=8,
        max_epochs=12,
        train_split=None,
        verbose=0,
    )
    assert np.mean(net.fit(X, y).predict(X).argmax(axis=-1) == y) > 0.8


@pytest.mark.parametrize("invariant", [False, True])
def test_a_module_ignores_point_order_and_batch_mates(invariant):
    module = SegmentationODFNet(339, 3, invariant=invariant, parts=np.ones((2, 3))).eval()
    points, order, category = torch.rand(4, 50, 339), torch.randperm(50), torch.tensor([0, 1, 1, 0])
    alone = module(points[2:3, order], category=category[2:3])
    assert_close(alone, module(points, category=category)[2:3, order])
    with pytest.raises(ValueError, match="Pass category"):
        module(points)


def test_bad_input_to_odfnet():
    with pytest.raises(ValueError, match="n_features must count"):
        ODFNet(3, 2)
    with pytest.raises(ValueError, match="points must be"):
        ODFNet(339, 2)(torch.rand(2, 339, 20))
    with pytest.raises(ValueError, match="NaN"):
        ODFNet(339, 2)(torch.rand(2, 20, 339) * np.nan)


def test_the_papers_widths():
    def linear_shapes(head):
        module = fitted(clone(head), preset="paper", max_epochs=1).net_.module_
        return [
            (m.in_features, m.out_features) for m in module.modules() if hasattr(m, "in_features")
        ]

    shared = [(11, 1024), *[(1024, 1024)] * 3]
    assert linear_shapes(CLASSIFIERS[0]) == [*shared, (1024, 512), (512, 256), (256, 128), (128, 2)]
    head = [(11, 1024), (1024, 1024), (1024, 512), (512, 256), (256, 128)]
    assert linear_shapes(SEGMENTERS[0])[:-1] == shared + head
    widths = [after for _, after in linear_shapes(SEGMENTERS[1])[:-1]]
    cones, edge, point, blocks = [32, 16, 256, 64], [32, 64, 64], [32, 64, 128], [64] * 9
    assert widths == [*cones, *edge, *point, *blocks, 128, 128, 512, 1024, 1024, 1024, 512, 256]


def test_an_edge_block_is_a_layer_on_centre_neighbour_and_edge():
    block, ends = EdgeBlock(5, 4, 6).eval(), torch.randint(20, (20, 3))
    rows, edges = torch.randn(20, 5, requires_grad=True), torch.randn(20, 3, 4)
    joined = torch.cat([rows[:, None].expand(-1, 3, -1), rows[ends], edges], dim=2)
    weight = torch.cat([block.of_centre.weight, block.of_neighbour.weight, block.of_edge.weight], 1)
    each_edge = torch.nn.functional.leaky_relu(block.norm((joined @ weight.T).flatten(0, 1)), 0.2)
    expected, found = each_edge.view(20, 3, 6).amax(dim=1), block(rows, edges.flatten(0, 1), ends)
    assert_close(found, expected)
    assert_close(*(torch.autograd.grad(out.square().sum(), rows) for out in (found, expected)))


def test_half_the_points_are_dropped_before_the_pool_in_training_only():
    pool = GlobalPool(40, 40, 0, False, 0.5)
    pool.linear.weight.data, pool.norm.paused = torch.eye(40), True
    assert (pool(torch.eye(40), 1) > 0).sum() == 20
    assert (pool.eval()(torch.eye(40), 1) > 0).sum() == 40


def test_norm_starts_from_the_datas_statistics():
    norm, batches = Norm(3), 50 + 4 * torch.randn(2, 100, 3)
    for batch in batches:
        assert_close(norm(batch), torch.nn.BatchNorm1d(3)(batch))
    assert_close(norm.running_mean, batches.mean(dim=(0, 1)))
    norm.paused = True
    assert_close(norm(batches[0, :1]), norm.eval()(batches[0])[:1])


def test_the_point_loss():
    scores, targets = torch.randn(3, 4, 30), torch.randint(-1, 3, (3, 30))
    entropy = torch.nn.functional.cross_entropy(scores, targets, ignore_index=-1)
    missed = []
    for shares, own in zip(scores.softmax(dim=1), targets, strict=True):
        shares, truth = shares[:, own >= 0], torch.eye(4)[own[own >= 0]].T
        both, either = (shares * truth).sum(1), (shares + truth - shares * truth).sum(1)
        missed.append((1 - (both + 1) / (either + 1)).sum() / truth.any(dim=1).sum())
    assert_close(PointLoss()(scores.mT, targets), entropy)
    assert_close(
        PointLoss(iou_weight=2)(scores.mT, targets), entropy + 2 * torch.stack(missed).mean()
    )


@pytest.mark.parametrize("shape", [(20, 60), (60, 20)])
def test_muon_steps_along_the_orthogonalised_gradient(shape):
    weight, bias = torch.zeros(shape, requires_grad=True), torch.zeros(5, requires_grad=True)
    gradient = torch.randn(shape)
    optimizer = Muon([{"params": [weight, bias]}], lr=0.1, weight_decay=0, bfloat16=False)
    optimizer.step(lambda: ((weight * gradient).sum() + bias.sum()).backward())
    left, _, right = torch.linalg.svd(gradient, full_matrices=False)
    along = -(left.T @ weight.detach() @ right.T) / (0.1 * 0.2 * 60**0.5)
    assert_close(along, torch.eye(20), atol=0.35, rtol=0)
    assert_close(bias.detach(), torch.full((5,), -0.1))


@pytest.mark.parametrize("cloud", [blob(), grid(7, 5, 3), grid(9, 9, 1), blob(5), blob(1)])
@pytest.mark.parametrize("k", [1, 8, 32])
def test_the_graph_takes_the_nearest_and_breaks_ties_by_row(cloud, k):
    cloud = np.random.default_rng(0).permutation(cloud)
    nearest = np.argsort(cdist(cloud, cloud).round(10), axis=1, kind="stable")
    expected = np.c_[nearest[:, 1:], np.repeat(nearest[:, :1], k, axis=1)][:, :k]
    assert_array_equal(np.sort(neighbour_graph(cloud, k)), np.sort(expected))


@pytest.mark.parametrize("name", AWKWARD)
def test_graphs_and_cones_for_the_first_rows_of_awkward_clouds(name):
    cloud = np.random.default_rng(0).permutation(AWKWARD[name])
    distances = cdist(cloud, cloud)
    eighth = np.sort(np.where(distances > 0, distances, np.inf))[:, :8].max(axis=1, keepdims=True)
    assert (np.take_along_axis(distances, neighbour_graph(cloud, 8), 1) <= eighth + 1e-9).all()
    odf, n_rows = ConeODFTransformer(), len(cloud) // 2 + 1
    expected = odf.fit_transform([cloud])[0][:n_rows, 3:]
    inputs = Inputs("z", None, 3, False, False, None, False, odf=odf)
    inputs.learn_scales([cloud])
    assert_allclose(inputs.tables([cloud], [n_rows])[0][:, 3:], expected, atol=1e-6)
