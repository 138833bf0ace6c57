"""
Shape retrieval
===============

Find the shapes that are most like a query, with no labels. This needs the ``plot`` extra.
"""

# %%
import matplotlib.pyplot as plt
from sklearn.neighbors import NearestNeighbors

from skpointfeat import ShapeEmbedder
from skpointfeat.datasets import make_shapes
from skpointfeat.plot import plot_clouds

clouds, labels = make_shapes(230, n_points=768)
library, queries = clouds[:200], clouds[200:]

# %%
# A shape row ignores position, size and heading. Its columns are on one scale already, so plain
# distances compare shapes.
embedder = ShapeEmbedder(n_jobs=-1)
index = NearestNeighbors(n_neighbors=4).fit(embedder.fit_transform(library))
distances, found = index.kneighbors(embedder.transform(queries))

# %%
# The labels only check the result.
print(f"Precision at 4: {(labels[found] == labels[200:, None]).mean():.3f}")

# %%
_, rows = plt.subplots(3, 5, figsize=(10, 6), subplot_kw={"projection": "3d"}, layout="constrained")
for axes, query in zip(rows, [1, 3, 9], strict=True):
    plot_clouds([queries[query], *library[found[query]]], axes=axes)
    titles = ["query", *(f"distance {distance:.2f}" for distance in distances[query])]
    for ax, title in zip(axes, titles, strict=True):
        ax.set_title(title)
plt.show()
