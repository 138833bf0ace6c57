"""
Rotation invariance
===================

A model is only as invariant as you ask it to be. This needs the ``plot`` extra.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy.spatial.transform import Rotation

from skpointfeat import CanonicalPoseAligner, ConeODFTransformer, PointCloudClassifier
from skpointfeat.datasets import make_shapes
from skpointfeat.plot import plot_alignment

clouds, labels = make_shapes(160, n_points=384, rotation=None)
train, test, train_labels, test_labels = clouds[:120], clouds[120:], labels[:120], labels[120:]
random = np.random.default_rng(0)
headings = Rotation.from_rotvec(random.uniform(0, 2 * np.pi, (len(test), 1)) * [0, 0, 1])
turned = test @ headings.as_matrix()
tumbled = test @ Rotation.random(len(test), rng=random).as_matrix()

# %%
# Train on upright objects that all face one way, and test on rotated ones.
print("rotation  as given  turned  tumbled")
for rotation in [None, "z", "any"]:
    model = PointCloudClassifier(rotation=rotation).fit(train, train_labels)
    scores = [model.score(batch, test_labels) for batch in (test, turned, tumbled)]
    print("{!s:8}  {:8.2f}  {:6.2f}  {:7.2f}".format(rotation, *scores))

# %%
# In a pipeline of your own, the aligner brings every rotation of a cloud to one pose.
(chair,), _ = make_shapes(1, 2000, classes=["chair"])
copies = chair @ Rotation.random(4, rng=random).as_matrix()
plot_alignment(CanonicalPoseAligner(), copies)

# %%
# The cones need no aligner, as a pivot turns them with each point's surroundings.
for pivot in ["xy", "xyz"]:
    shares = ConeODFTransformer(pivot=pivot).fit_transform(copies)[..., 3:]
    print(f"pivot={pivot}: {np.isclose(shares[0], shares[1]).mean():.0%} of the values agree")
plt.show()
