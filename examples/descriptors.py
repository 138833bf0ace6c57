"""
What the descriptors see
========================

Each descriptor appends columns to every point. These pictures show what the columns hold. This
needs the ``plot`` extra.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np

from skpointfeat import ConeODFTransformer, CovarianceFeatures, ELMDistanceFieldEmbedder
from skpointfeat.datasets import make_shapes
from skpointfeat.plot import plot_cloud, plot_cones, plot_distance_field

(chair,), _ = make_shapes(1, 3000, classes=["chair"], noise=0.002)

# %%
# The ELM embedding fits a tiny network to the distances around a point, and keeps its ``k``
# weights. The default keeps the rough shape, and the paper's sizes keep more.
point = int(np.linalg.norm(chair - chair.mean(axis=0), axis=1).argmin())
plot_distance_field(ELMDistanceFieldEmbedder(), chair, point)
plot_distance_field(ELMDistanceFieldEmbedder(k=256, m=1024), chair, point)

# %%
# The cones count in which directions a point's neighbours lie.
plot_cones(ConeODFTransformer(), chair)

# %%
# Covariance features have names, by which a column can be found.
covariance = CovarianceFeatures(n_neighbors=64)
(described,) = covariance.fit_transform([chair])
names = covariance.get_feature_names_out().tolist()
plot_cloud(described, values=names.index("verticality_n64")).set_title("Verticality")
plt.show()
