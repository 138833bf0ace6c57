"""ODFNet, as estimators."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from .._backends import with_backends
from .._odf import ConeODFTransformer
from .._parameters import check_flag, is_among, require
from .._typing import Floats
from .._validation import WIDEST_RAW_CLOUD
from . import _presets
from ._classification import Classifier
from ._head import Head
from ._inputs import Inputs
from ._odfnet_encoder import Encoder
from ._odfnet_modules import ODFNet, SegmentationODFNet
from ._segmentation import SEGMENTER_PARAMETERS, Segmenter
from ._settings import SHARED_PARAMETERS

_PARAMETERS = f"""odf : ConeODFTransformer, optional
        The cones, counted after augmentation. Any channels of the input, such as colour, are
        further inputs to the point branch and the edges.
    invariant : bool or "inputs", default=False
        True is ODFNet-xyz, whose result ignores any rotation: it takes lengths and angles for
        coordinates, and sets the cones' pivot to "xyz". "inputs" leaves the pivot as it is.
    odf_dir, odf_glob : bool, default=True
        False leaves that block out.
    {SHARED_PARAMETERS}"""
_REFERENCES = """References
    ----------
    Y. H. Sahin, A. Mertan and G. Unal, "ODFNet: Using orientation distribution functions
    to characterize 3D point clouds", Computers & Graphics."""


@dataclass(kw_only=True, repr=False, eq=False)
class _OnCones(Head):
    odf: Any = None
    invariant: bool | str = False
    odf_dir: bool = True
    odf_glob: bool = True

    def set_params(self, **params: Any) -> Any:
        """Set parameters. Those of ``odf`` apply to the default cones if it is None."""
        if params.get("odf", self.odf) is None and any(key.startswith("odf__") for key in params):
            params["odf"] = ConeODFTransformer()
        return super().set_params(**params)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        valid = self.odf is None or isinstance(self.odf, ConeODFTransformer)
        require(valid, "odf", self.odf, "None or a ConeODFTransformer")
        valid = isinstance(self.invariant, bool | np.bool_) or is_among(self.invariant, ["inputs"])
        require(valid, "invariant", self.invariant, "True, False or 'inputs'")
        check_flag("odf_dir", self.odf_dir)
        check_flag("odf_glob", self.odf_glob)

    def _has_outside_features(self) -> bool:
        return self.n_features_in_ > WIDEST_RAW_CLOUD

    def _resolved(self) -> dict[str, Any]:
        settings = super()._resolved()
        if self.invariant and self.max_epochs is None:
            settings["max_epochs"] = settings["invariant_epochs"]
        return settings | {"invariant": bool(self.invariant)}

    def _set_up_network(self, inputs: Inputs, posed: list[Floats], y: Any) -> dict[str, Any]:
        odf = ConeODFTransformer() if self.odf is None else clone(self.odf)
        if self.invariant and self.invariant != "inputs":
            odf.set_params(pivot="xyz")
        self.odf_ = inputs.odf = with_backends(odf.fit([np.zeros((1, self.n_features_in_))]), None)
        arguments = self.settings_["module"] | {
            "n_directions": len(odf.directions_),
            "n_cones": odf._n_new_columns() // len(odf.directions_),
            "invariant": inputs.invariant,
        }
        inputs.n_neighbors = arguments["n_neighbors"]
        switches = {"dir_widths": self.odf_dir, "glob_widths": self.odf_glob}
        return arguments | {name: () for name, on in switches.items() if not on}


@dataclass(kw_only=True, repr=False, eq=False)
class ODFNetClassifier(_OnCones, Classifier):
    __doc__ = f"""Classify clouds with ODFNet, or with the rotation-invariant ODFNet-xyz.

    Parameters
    ----------
    {_PARAMETERS}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    odf_ : ConeODFTransformer
    net_ : skorch.NeuralNet
        Its ``module_`` is an :class:`ODFNet`, and its ``history`` has each epoch's losses.

    {_REFERENCES}

    Examples
    --------
    >>> from skpointfeat.datasets import make_shapes
    >>> from skpointfeat.nn import ODFNetClassifier
    >>> clouds, labels = make_shapes(40, 64, classes=["cup", "table"])
    >>> model = ODFNetClassifier(max_epochs=10).fit(clouds[:30], labels[:30])
    >>> model.score(clouds[30:], labels[30:])
    1.0
    """

    _presets, _modules = _presets.ODFNET_CLASSIFIER, (ODFNet, Encoder)


@dataclass(kw_only=True, repr=False, eq=False)
class ODFNetSegmenter(_OnCones, Segmenter):
    __doc__ = f"""Label the points of objects or scenes with ODFNet.

    Parameters
    ----------
    {_PARAMETERS}
    {SEGMENTER_PARAMETERS}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    parts_ : dict or None
        Each category's classes.
    odf_ : ConeODFTransformer
    net_ : skorch.NeuralNet
        Its ``module_`` is a :class:`SegmentationODFNet`.

    {_REFERENCES}

    Examples
    --------
    >>> from skpointfeat.datasets import make_shapes
    >>> from skpointfeat.nn import ODFNetSegmenter
    >>> clouds, _, parts = make_shapes(8, 64, classes=["table"], return_parts=True)
    >>> ODFNetSegmenter(max_epochs=2).fit(clouds, parts).predict(clouds).shape
    (8, 64)
    """

    _presets, _modules = _presets.ODFNET_SEGMENTER, (SegmentationODFNet, Encoder)
