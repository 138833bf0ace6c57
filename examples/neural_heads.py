"""
Neural heads
============

Train the papers' networks through skorch, at sizes that suit a CPU. This needs the ``nn`` and
``plot`` extras.
"""

# %%
import matplotlib.pyplot as plt

from skpointfeat import ConeODFTransformer, ELMDistanceFieldEmbedder
from skpointfeat.datasets import make_shapes
from skpointfeat.nn import ODFNetClassifier, PointMLPClassifier

classes = ["chair", "table", "mug", "vase", "lamp"]
clouds, labels = make_shapes(160, n_points=128, classes=classes)
train, test, train_labels, test_labels = clouds[:120], clouds[120:], labels[:120], labels[120:]

# %%
# The MLP takes any per-point features, and ODFNet owns its cones. Leave out ``max_epochs`` for a
# full-length fit. ``callbacks`` takes skorch's own, such as ``EarlyStopping``.
settings = {"max_epochs": 8, "validation_fraction": 0.2}
heads = {
    "ELM and MLP": PointMLPClassifier(features=ELMDistanceFieldEmbedder(), **settings),
    "ODFNet": ODFNetClassifier(odf=ConeODFTransformer(directions=12), **settings),
}
for name, head in heads.items():
    head.fit(train, train_labels)
    print(f"{name} accuracy: {head.score(test, test_labels):.3f}")

# %%
# ``net_`` is the skorch net, with its history.
_, ax = plt.subplots(figsize=(5, 3.2), layout="constrained")
for name, head in heads.items():
    ax.plot(head.net_.history[:, "epoch"], head.net_.history[:, "valid_loss"], "o-", label=name)
ax.set(xlabel="epoch", ylabel="validation loss")
ax.legend()
plt.show()
