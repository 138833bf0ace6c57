"""Draw the README's picture. Run: python docs/overview.py"""

from pathlib import Path

import matplotlib.pyplot as plt

from skpointfeat import ConeODFTransformer, PointCloudClassifier, PointCloudSegmenter
from skpointfeat.datasets import make_shapes, make_street
from skpointfeat.plot import plot_cloud, plot_cones, plot_importance

figure = plt.figure(figsize=(11, 3.7), layout="constrained")
left, middle, right = (figure.add_subplot(1, 3, place, projection="3d") for place in (1, 2, 3))

(chair,), _ = make_shapes(1, 3000, classes=["chair"], noise=0.002)
plot_cones(ConeODFTransformer(), chair, ax=left).set_title("Describe each point")

clouds, labels = make_shapes(100, 1024)
model = PointCloudClassifier().fit(clouds[10:], labels[10:])
plot_importance(model, clouds[5], ax=middle)

scan, point_labels = make_street()
new, _ = make_street(random_state=1)
(predicted,) = PointCloudSegmenter(n_per_class=500).fit([scan], [point_labels]).predict([new])
plot_cloud(new, labels=predicted, ax=right).set_title("Label a scan")

figure.savefig(Path(__file__).with_suffix(".png"), dpi=100)
