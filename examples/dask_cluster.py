"""
Dask
====

Share clouds, or a search's fits, among a cluster's workers. This needs the ``dask`` extra.
"""

# %%
# A lazy batch holds only where its clouds are, so each worker reads its own. ``load_folder`` gives
# one for files, and this one generates a cloud from its number.
import numpy as np
from distributed import Client, LocalCluster
from joblib import parallel_config
from sklearn.model_selection import GridSearchCV

from skpointfeat import ELMDistanceFieldEmbedder, PointCloudClassifier, PointPooling
from skpointfeat.datasets import LazyClouds, make_shapes

CLASSES = ["chair", "table", "mug", "lamp"]


def read(number):
    return make_shapes(1, 256, classes=[CLASSES[number % 4]], random_state=number)[0][0]


clouds, labels = LazyClouds(read, range(80)), np.resize(CLASSES, 80)
pooling = PointPooling(features=ELMDistanceFieldEmbedder())
search = GridSearchCV(PointCloudClassifier(), {"n_points": [64, 256]}, cv=2)

# %%
# For a real cluster, give ``Client`` the scheduler's address instead. Local workers import this
# script again, so they must not reach the lines that start them.
if __name__ == "__main__":
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None)
    with cluster, Client(cluster), parallel_config(backend="dask"):
        rows = pooling.fit_transform(clouds)
        search.fit(clouds, labels)
    print("The same rows as without Dask:", np.array_equal(rows, pooling.transform(clouds)))
    print(f"Cross-validated accuracy: {search.best_score_:.3f}")
