"""
Quick start
===========

Train and score the baseline on generated objects, then tune a pipeline of your own. This needs
none of the extras. The notebook ``examples/quick_start.ipynb`` is the same, with pictures.
"""

# %%
# A cloud is an array with a row for each point. A batch is a 3-D array, or a list of clouds.
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skpointfeat import (
    CanonicalPoseAligner,
    ConeODFTransformer,
    ELMDistanceFieldEmbedder,
    PointCloudClassifier,
    PointPooling,
)
from skpointfeat.datasets import make_shapes

clouds, labels = make_shapes(n_clouds=240, n_points=512)
train, test, train_labels, test_labels = train_test_split(
    clouds, labels, stratify=labels, random_state=0
)

# %%
# The baseline needs no tuning.
print("Fitting the baseline. The first run also compiles the kernels.")
baseline = PointCloudClassifier(verbose=True).fit(train, train_labels)
print(f"Baseline accuracy: {baseline.score(test, test_labels):.3f}")

# %%
# For a pipeline of your own, describe each point, pool each cloud to a row, and classify the rows.
features = Pipeline(
    [
        ("elm", ELMDistanceFieldEmbedder()),
        ("odf", ConeODFTransformer(half_angles=60, n_neighbors=16)),
    ]
)
model = Pipeline(
    [
        ("align", CanonicalPoseAligner(up_axis="z")),
        ("pool", PointPooling(features=features, n_jobs=-1)),
        ("scale", StandardScaler()),
        ("svm", SVC(C=10)),
    ]
)

# %%
# Search it as you would any other.
grid = {
    "pool__features__elm__k": [16, 32],
    "pool__features__elm__radius": [0.15, 0.3],
    "pool__features__elm__m": [64, 128],
    "pool__features__odf__directions": [12, 42],
}
search = GridSearchCV(model, grid, cv=2).fit(train, train_labels)
for name, value in search.best_params_.items():
    print(f"  {name} = {value}")
print(f"Tuned pipeline accuracy: {search.score(test, test_labels):.3f}")
