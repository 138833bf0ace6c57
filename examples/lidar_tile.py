"""
A LiDAR tile
============

Learn from one labelled LAS tile, label another, and write the result. This needs the ``io`` and
``plot`` extras, but not torch.
"""

# %%
# Two generated streets, in survey coordinates, stand in for your tiles.
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import cross_val_score

from skpointfeat import PointCloudSegmenter, spatial_blocks
from skpointfeat.datasets import make_street
from skpointfeat.io import read_cloud, write_cloud
from skpointfeat.metrics import scene_miou
from skpointfeat.plot import plot_cloud, plot_segmentation

NAMES = np.array(["unlabelled", "car", "pole", "road", "tree", "wall"])
scratch = TemporaryDirectory()
labelled, new, result = (Path(scratch.name, f"{name}.laz") for name in ["a", "b", "b_labelled"])
for seed, path in enumerate([labelled, new]):
    street, names = make_street(20_000, random_state=seed)
    codes = 1 + np.searchsorted(NAMES[1:], names)
    write_cloud(path, np.add(street, [5e5, 5e6, 80]), labels=codes, label_name="classification")

# %%
# Validate on blocks: a random split of the points would put each object on both sides. In LAS,
# class 0 means "never classified".
scan, labels = read_cloud(labelled, labels="classification")
model = PointCloudSegmenter(ignore_label=0, n_per_class=500)
blocks, block_labels = spatial_blocks(scan, labels, n_blocks=2, ignore_label=0)
print("Blocks:", cross_val_score(model, blocks, block_labels, cv=2).round(2))

# %%
# The output is a copy of the source, with its header and every other field.
tile, truth = read_cloud(new, labels="classification")
(predicted,) = model.fit([scan], [labels]).predict([tile])
write_cloud(result, tile, labels=predicted, label_name="classification", source=new)
print(f"New tile's mIoU: {scene_miou([truth], [predicted], ignore_label=0):.3f}")
scratch.cleanup()
plot_segmentation(tile, NAMES[truth], NAMES[predicted])

# %%
# Plain 2-D axes show a cloud from above.
_, ax = plt.subplots(figsize=(8, 3.6), layout="constrained")
plot_cloud(tile, labels=NAMES[predicted], ax=ax)
plt.show()
