"""Small heads and data for the tests of skpointfeat.nn."""

import numpy as np
from sklearn.base import is_classifier

from skpointfeat import ConeODFTransformer, ELMDistanceFieldEmbedder
from skpointfeat.datasets import PART_NAMES, make_shapes
from skpointfeat.nn import ODFNetClassifier, ODFNetSegmenter, PointMLPClassifier, PointMLPSegmenter

CLOUDS, LABELS, PARTS = make_shapes(
    12, (40, 90), classes=["cup", "table"], rotation=None, return_parts=True
)
NAMED_PARTS = [np.array(PART_NAMES)[parts] for parts in PARTS]

QUICK = {"max_epochs": 2, "batch_size": 4, "n_points": 80, "points_per_step": 32}
CLASSIFIERS = [
    PointMLPClassifier(features=ELMDistanceFieldEmbedder(k=8, m=16), **QUICK),
    ODFNetClassifier(odf=ConeODFTransformer(directions=12), **QUICK),
]
SEGMENTERS = [
    PointMLPSegmenter(features=ELMDistanceFieldEmbedder(k=8, m=16), **QUICK),
    ODFNetSegmenter(odf=ConeODFTransformer(directions=12), **QUICK),
]


def name_of(head):
    return type(head).__name__


def targets(head):
    return LABELS if is_classifier(head) else PARTS


def fitted(head, X=CLOUDS, **parameters):
    return head.set_params(**parameters).fit(X, targets(head))


def shares(head, X=CLOUDS):
    """The probabilities of all the clouds or points, as one table."""
    return np.vstack(list(head.predict_proba(X)))


def with_columns(clouds, *columns):
    """Append columns, each given as one value or array for each cloud."""
    return [
        np.column_stack([cloud, *(np.broadcast_to(own[i], len(cloud)) for own in columns)])
        for i, cloud in enumerate(clouds)
    ]
