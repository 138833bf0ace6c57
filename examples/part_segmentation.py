"""
Part segmentation
=================

Give each point of an object its part. This needs the ``nn`` and ``plot`` extras.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np

from skpointfeat.datasets import PART_NAMES, make_shapes
from skpointfeat.nn import ODFNetSegmenter
from skpointfeat.plot import plot_segmentation

classes = ["chair", "table", "lamp"]
clouds, labels, parts = make_shapes(60, n_points=512, classes=classes, return_parts=True)
parts = np.array(PART_NAMES)[parts]

# %%
# A cloud's category goes in a column, so that it reaches ``predict``. A lamp is then never given
# a seat.
categories = np.array([classes.index(label) for label in labels])
clouds = np.insert(clouds, 3, categories[:, None], axis=2)

model = ODFNetSegmenter(category_column=3, max_epochs=10).fit(clouds[:48], parts[:48])
print(f"Instance mIoU: {model.score(clouds[48:], parts[48:]):.3f}")
for category, own in model.parts_.items():
    print(classes[int(category)], own)

# %%
(predicted,) = model.predict([clouds[48]])
plot_segmentation(clouds[48], parts[48], predicted)
plt.show()
