"""
Grid search
===========

Search the descriptors' parameters with the stock ``GridSearchCV``, and see which of them matter.
This needs the ``plot`` extra.
"""

# %%
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skpointfeat import (
    CanonicalPoseAligner,
    ConeODFTransformer,
    ELMDistanceFieldEmbedder,
    PointPooling,
)
from skpointfeat.datasets import make_shapes
from skpointfeat.plot import plot_search

clouds, labels = make_shapes(160, n_points=384)
train, test, train_labels, test_labels = train_test_split(
    clouds, labels, stratify=labels, random_state=0
)

# %%
# With ``memory``, each cloud is described once for each setting of a descriptor, whatever the
# fold and the other descriptor.
features = Pipeline(
    [
        ("align", CanonicalPoseAligner(up_axis="z")),
        ("elm", ELMDistanceFieldEmbedder()),
        ("odf", ConeODFTransformer(half_angles=60, n_neighbors=16)),
    ]
)
grid = {
    "pointpooling__features__elm__k": [8, 32],
    "pointpooling__features__elm__radius": [0.1, 0.2, 0.4],
    "pointpooling__features__elm__m": [32, 128],
    "pointpooling__features__odf__directions": [12, 42],
}
with TemporaryDirectory() as cache:
    pooling = PointPooling(features=features, memory=cache)
    model = make_pipeline(pooling, StandardScaler(), SVC(C=10))
    search = GridSearchCV(model, grid, cv=2).fit(train, train_labels)
    print(f"Accuracy: {search.score(test, test_labels):.3f}")

# %%
# Each dot is a candidate, and the curve joins the best. Where a curve is flat within its bars,
# take the cheaper value.
plot_search(search)
plt.show()
