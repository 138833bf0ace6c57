"""Point cloud features for scikit-learn."""

from ._aligner import CanonicalPoseAligner
from ._block_scaler import BlockScaler
from ._blocks import spatial_blocks
from ._classifier import PointCloudClassifier
from ._covariance import CovarianceFeatures
from ._elm import ELMDistanceFieldEmbedder
from ._odf import ConeODFTransformer
from ._pooling import PointPooling
from ._ridge import KernelRidgeClassifier
from ._sampler import PointSampler
from ._scaler import PoseScaler
from ._scan import transform_scan
from ._segmenter import PointCloudSegmenter
from ._shape import ShapeEmbedder
from ._strays import StrayPointFilter

__version__ = "0.1.0"

__all__ = [
    "BlockScaler",
    "CanonicalPoseAligner",
    "ConeODFTransformer",
    "CovarianceFeatures",
    "ELMDistanceFieldEmbedder",
    "KernelRidgeClassifier",
    "PointCloudClassifier",
    "PointCloudSegmenter",
    "PointPooling",
    "PointSampler",
    "PoseScaler",
    "ShapeEmbedder",
    "StrayPointFilter",
    "spatial_blocks",
    "transform_scan",
]

# Pickles record a class's module, and must outlive the layout of the private ones.
for _name in __all__:
    globals()[_name].__module__ = __name__
