"""Pictures of clouds, features, predictions and searches, on matplotlib."""

from .._extras import needs_extra

with needs_extra("matplotlib", "plot"):
    import matplotlib  # noqa: F401

from ._alignment import plot_alignment
from ._clouds import plot_cloud, plot_clouds, plot_segmentation
from ._cones import plot_cones
from ._field import plot_distance_field
from ._importance import plot_importance, point_importance
from ._search import plot_search

__all__ = [
    "plot_alignment",
    "plot_cloud",
    "plot_clouds",
    "plot_cones",
    "plot_distance_field",
    "plot_importance",
    "plot_search",
    "plot_segmentation",
    "point_importance",
]
