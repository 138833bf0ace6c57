"""Neural heads for point clouds, on torch and skorch."""

from .._extras import needs_extra

with needs_extra("torch and skorch", "nn"):
    import skorch  # noqa: F401
    import torch  # noqa: F401

from ._loss import PointLoss
from ._mlp_modules import PointMLP, SegmentationPointMLP
from ._odfnet import ODFNetClassifier, ODFNetSegmenter
from ._odfnet_modules import ODFNet, SegmentationODFNet
from ._point_mlp import PointMLPClassifier, PointMLPSegmenter

__all__ = [
    "ODFNet",
    "ODFNetClassifier",
    "ODFNetSegmenter",
    "PointLoss",
    "PointMLP",
    "PointMLPClassifier",
    "PointMLPSegmenter",
    "SegmentationODFNet",
    "SegmentationPointMLP",
]

# Pickles record a class's module, and must outlive the layout of the private ones.
for _name in __all__:
    globals()[_name].__module__ = __name__
