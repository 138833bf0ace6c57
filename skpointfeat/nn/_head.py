"""How a head is fitted and stored."""

from copy import copy
from dataclasses import fields, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import torch
from skorch.history import History

from .._backends import with_backends
from .._errors import naming_sources, numbered
from .._fitting import fitting_sample
from .._kernels.cuda.runtime import free_bytes
from .._mapping import thread_count
from .._normals import check_normals, refuse_undeclared_normals
from .._parameters import draw_seeds, is_among, require
from .._typing import Batch, BatchLike, Floats, Integers
from .._validation import channels_of, check_shapes
from ._augmentation import draw_matrix, headings_vary
from ._batches import Batches, Store
from ._inputs import Inputs
from ._pieces import Piece, cut, withhold
from ._settings import Settings, is_available
from ._training import Net, train, untrained_net
from ._voting import Voter


class Head(Settings):
    """A network on clouds. One subclass supplies the task, and another the network."""

    classes_: Any
    _per_point: ClassVar[bool]
    _takes_gpu_clouds = True

    def fit(self, X: BatchLike, y: Any) -> Self:
        """Train a new network.

        Parameters
        ----------
        X : array of shape (n_clouds, n_points, 3 + c), or sequence of (n_points, 3 + c)
        y : sequence of length n_clouds
            A label for each cloud or, for a segmenter, an array of point labels.

        Returns
        -------
        self
        """
        self._check_parameters()
        valid = isinstance(self.device, str | torch.device) and is_available(self.device)
        require(valid, "device", self.device, "a torch device that is present, such as 'cpu'")
        # Work on a copy, so that a failed fit leaves no mixture of two models.
        fitted = type(self)(**self.get_params(deep=False))
        clouds = check_shapes(X, gpu=True)
        fitted.channel_names_in_ = channels_of(X)
        with naming_sources(X):
            fitted._fit(clouds, y)
        self.__dict__.update(fitted.__dict__)
        return self

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if "net_" in state:
            net = state.pop("net_")
            weights = net.module_.state_dict()
            state["weights"] = {name: value.cpu().numpy() for name, value in weights.items()}
            state["history"] = [
                {key: value for key, value in epoch.items() if key != "batches"}
                for epoch in net.history
            ]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        weights, history = state.pop("weights", None), state.pop("history", [])
        super().__setstate__(state)
        if weights is not None:
            with torch.random.fork_rng(devices=[]):
                self.net_ = self._new_net("cpu").initialize()
            self.net_.module_.load_state_dict({k: torch.tensor(v) for k, v in weights.items()})
            self.net_.module_.eval()
            self.net_.history = History([epoch | {"batches": []} for epoch in history])

    def _fit(self, clouds: Batch, y: Any) -> None:
        self.n_features_in_ = clouds[0].shape[1]
        check_normals(self.normals, self.n_features_in_)
        self.seed_ = draw_seeds(self.random_state, 1)[0]
        self.settings_ = settings = self._resolved()
        automatic = is_among(self.augment, ["auto"])
        if automatic and self._has_outside_features():
            settings["augment"] = []
        pieces = [piece for own in self._cut(clouds, self.up_axis) for piece in own]
        targets = self._learn_targets(clouds, y)
        categories = self._categories_of(clouds)
        groups = categories if self._per_point else targets
        kept, withheld = self._split(pieces, targets, groups)
        may_turn = automatic and settings["augment"] and settings["follows_headings"]
        if may_turn and (settings["block_size"] or headings_vary(clouds, groups, self.up_axis)):
            settings["augment"].append("z_rotation")
        inputs = self._learn_inputs(clouds, targets, kept)
        if self.batch_size is None and settings["least_steps"]:
            settings["batch_size"] = min(settings["batch_size"], max(len(kept) // 8, 8))
        # The network and the next batch's features need the rest of a GPU.
        room = free_bytes() // 4 if inputs.works_on_gpu(clouds) else np.inf
        store = Store(min(self.cache_size * 1e6, room))
        batches = partial(
            Batches,
            inputs=inputs,
            clouds=clouds,
            targets=targets,
            categories=categories,
            n_points=settings["n_points"],
            points_per_step=settings["points_per_step"],
            batch_size=settings["batch_size"],
            store=store,
            seed=self.seed_,
            n_threads=self._n_threads(clouds),
        )
        training = batches(pieces=kept, augment=settings["augment"], training=True)
        if withheld:
            training.validation = batches(pieces=withheld, augment=[], training=False)
        if self.max_epochs is None:
            enough = -(-settings["least_steps"] // training.n_batches)
            settings["max_epochs"] = max(settings["max_epochs"], enough)
        self.net_ = self._new_net(self.device)
        callbacks = [(name, copy(callback)) for name, callback in self._named_callbacks()]
        train(self.net_, training, callbacks, self._progress_label, self.seed_)

    def _new_net(self, device: Any) -> Net:
        return untrained_net(
            self._modules[0], self.module_params_, self.settings_, device, self.mixed_precision
        )

    def _learn_inputs(self, clouds: Batch, targets: Any, pieces: list[Piece]) -> Inputs:
        """Fit the features and the scales, on a seeded sample of the pieces."""
        random, n_points = np.random.default_rng(self.seed_), self.settings_["n_points"]
        sample = [pieces[i] for i in fitting_sample([piece.rows[:n_points] for piece in pieces])]
        sample = [Piece(source, random.permutation(rows)[:n_points]) for source, rows in sample]
        inputs = Inputs(
            up_axis=self.up_axis,
            normals=self.normals,
            n_columns=self.n_features_in_,
            keeps_rows=self._per_point,
            invariant=self.settings_["invariant"],
            principal=self.settings_["invariant"] and self.settings_["principal_axes"],
            unit=None if self.scale else 1.0,
        )
        self._set_up_task(inputs)
        posed = [
            inputs.posed(clouds[source], rows, draw_matrix(self.settings_["augment"], random))
            for source, rows in sample
        ]
        labels = [targets[i][rows] if self._per_point else targets[i] for i, rows in sample]
        with numbered([piece.source for piece in sample]):
            arguments = self._set_up_network(inputs, posed, labels)
            running = self._on_backends(inputs)
            running.learn_scales(posed)
        sizes = {"n_features": running.width, "n_classes": len(self.classes_)}
        self.module_params_ = arguments | sizes | self._task_arguments()
        stored = replace(running, features=inputs.features, odf=inputs.odf)
        self.inputs_ = {field.name: getattr(stored, field.name) for field in fields(stored)}
        return running

    def _split(
        self, pieces: list[Piece], targets: Any, groups: Integers
    ) -> tuple[list[Piece], list[Piece]]:
        """Give the pieces to train on, and those to validate on. ``groups`` is for each cloud."""
        own = groups[[piece.source for piece in pieces]]
        return withhold(pieces, own, self._withheld_share(), self.seed_)

    def _cut(self, clouds: Batch, up_axis: str) -> list[list[Piece]]:
        """Check each cloud's values, and give its pieces."""
        settings = self.settings_
        turns = settings["augment"] or settings["invariant"] or up_axis != "z"

        def pieces_of(source: int, cloud: Floats, _: int) -> list[Piece]:
            if turns:
                refuse_undeclared_normals(cloud, self.normals)
            return cut(cloud, source, settings["block_size"], up_axis, 0)

        return self._map_clouds(pieces_of, clouds, quiet=True)

    def _voter(self, X: BatchLike) -> Voter:
        clouds = self._check_shapes(self._check_fitted_for(X))
        # A model that was trained on a GPU still predicts where there is none.
        self.net_.device = self.device if is_available(self.device) else "cpu"
        with naming_sources(X):
            pieces = self._cut(clouds, self.inputs_["up_axis"])
        inputs = self._on_backends(Inputs(**self.inputs_))
        return Voter(
            self.net_.module_.to(self.net_.device).eval(),
            inputs,
            clouds,
            pieces,
            self._categories_of(clouds),
            self.settings_,
            self.n_votes or self.settings_["n_votes"],
            self.seed_,
            self._n_threads(clouds),
            self._progress_label,
        )

    def _on_backends(self, inputs: Inputs) -> Inputs:
        """Give a copy whose features and cones run where the parameters now say."""
        features = with_backends(inputs.features, getattr(self, "features", None))
        odf = with_backends(inputs.odf, getattr(self, "odf", None))
        return replace(inputs, features=features, odf=odf)

    def _n_threads(self, clouds: Batch) -> int:
        return 1 if self._uses_gpu(clouds) else thread_count(self.n_jobs)

    def _n_declared_columns(self) -> int:
        return 6 if self.normals else 3

    def _has_outside_features(self) -> bool:
        """Tell whether the input's channels may depend on its pose."""
        raise NotImplementedError

    def _task_arguments(self) -> dict[str, Any]:
        return {}

    def _set_up_task(self, inputs: Inputs) -> None:
        """Tell ``inputs`` what the task adds to it."""

    def _categories_of(self, clouds: Batch) -> Integers:
        return np.zeros(len(clouds), np.int64)

    def _learn_targets(self, clouds: Batch, y: Any) -> Any:
        """Set ``classes_``, and give each cloud's codes."""
        raise NotImplementedError

    def _set_up_network(self, inputs: Inputs, posed: list[Floats], y: Any) -> dict[str, Any]:
        """Fit what ``inputs`` computes, and give the module's arguments."""
        raise NotImplementedError
