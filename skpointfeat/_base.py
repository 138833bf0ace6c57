"""What the estimators share. Subclasses supply the step for one cloud."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any, Self, cast

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ._allocation import empty_batch
from ._backends import has_gpu_step
from ._errors import numbered
from ._gpu_mapping import download, map_on_gpu, upload_checked
from ._kernels.cuda.arrays import on_gpu
from ._lazy import LazyClouds
from ._mapping import map_chunks, take
from ._parameters import check_backend, check_n_jobs, check_verbose
from ._portions import joined, map_portions, needs_portions
from ._typing import Batch, BatchLike, Floats
from ._validation import (
    as_floats,
    channels_of,
    check_all_values,
    check_batch,
    check_shapes,
    column_names,
    unless_lazy,
)

#: Raise this, and migrate older states in ``__setstate__``, when fitted state changes.
FORMAT_VERSION = 1

#: ``step(cloud, out, n_threads)`` fills ``out``.
CloudStep = Callable[[Floats, Floats, int], None]
#: ``step(clouds, out)`` fills a whole batch, where both are on the GPU.
BatchStep = Callable[[Batch, Batch], None]


class StoredEstimator(BaseEstimator):
    """An estimator whose pickles say which format they are in."""

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_format_version": FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state.pop("_format_version") > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was saved by a newer skpointfeat. Upgrade to open it."
            )
        super().__setstate__(state)


class CloudEstimator(StoredEstimator):
    """An estimator whose samples are clouds."""

    #: Also for estimators that have no such parameter.
    backend: str = "cpu"
    n_jobs: int | None
    verbose: bool | int
    n_features_in_: int
    #: The names of the columns after x, y and z, if ``fit`` was given tables that had them.
    channel_names_in_: list[str] | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags

    def _check_parameters(self) -> None:
        check_n_jobs(self.n_jobs)
        check_verbose(self.verbose)
        check_backend(self.backend)

    @property
    def _takes_gpu_clouds(self) -> bool:
        return self.backend == "cupy"

    def _uses_gpu(self, clouds: Batch) -> bool:
        """Tell whether work on these clouds touches the GPU, here or in a step inside.

        It must then stay in the calling thread, which holds CuPy's device and stream.
        """
        inside = (getattr(self, name, None) for name in ("features", "odf"))
        return on_gpu(clouds[0]) or self.backend == "cupy" or any(map(has_gpu_step, inside))

    def _check_fitted(self) -> None:
        # scikit-learn's check builds the tags, which takes longer than a small cloud's work.
        if not hasattr(self, "n_features_in_"):
            check_is_fitted(self)
        self._check_parameters()

    def _check_shapes(self, X: BatchLike) -> Batch:
        return check_shapes(X, self.n_features_in_, self.channel_names_in_, self._takes_gpu_clouds)

    def _check_fitted_for(self, X: BatchLike) -> Any:
        """Check the estimator, and a batch's shapes against those seen in ``fit``, unless lazy."""
        self._check_fitted()
        return unless_lazy(self._check_shapes, X)

    def _over_batch(self, method: str, X: BatchLike) -> Any:
        """Call a method that takes a checked batch, and gives a list or array along it.

        A lazy batch goes to it a portion at a time, and so does any batch under Dask.
        """
        clouds = self._check_fitted_for(X)
        if not needs_portions(clouds, self.n_jobs):
            return getattr(self, method)(clouds)
        quiet = copy(self)
        quiet.verbose = False
        work = partial(quiet._over_batch, method)
        return joined(map_portions(work, clouds, self.n_jobs, self._progress_label))

    @property
    def _progress_label(self) -> str | None:
        return type(self).__name__ if self.verbose else None

    def _map_clouds(
        self, work: Callable[[int, Floats, int], Any], clouds: Batch, quiet: bool = False
    ) -> list[Any]:
        """Give ``work(index, cloud, n_threads)`` for each cloud, once its values are checked."""

        def on_chunk(chunk: range, n_threads: int) -> list[Any]:
            check_all_values(take(clouds, chunk))
            results = []
            for place, index in enumerate(chunk):
                with numbered([place]):
                    results.append(work(index, as_floats(clouds[index]), n_threads))
            return results

        label = None if quiet else self._progress_label
        done = map_chunks(on_chunk, clouds, self.n_jobs, label, in_turn=self._uses_gpu(clouds))
        return [result for chunk in done for result in chunk]


class CloudTransformer(TransformerMixin, CloudEstimator):
    """A transformer whose samples are clouds. It keeps float32."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class PointTransformer(CloudTransformer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """A transformer from clouds to clouds, which learns only the width of its input."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(auto_wrap_output_keys=None, **kwargs)

    def fit(self, X: BatchLike, y: Any = None) -> Self:
        """Check the parameters and the clouds, and prepare to transform.

        Parameters
        ----------
        X : array of shape (n_clouds, n_points, 3 + c), or sequence of (n_points, 3 + c)
            The clouds. Only their number of columns is kept.
        y : ignored

        Returns
        -------
        self
        """
        self._check_parameters()
        return self._fit_first(unless_lazy(partial(check_batch, gpu=self._takes_gpu_clouds), X), X)

    def transform(self, X: BatchLike) -> Batch:
        """Transform each cloud by itself.

        Parameters
        ----------
        X : array of shape (n_clouds, n_points, 3 + c), or sequence of (n_points, 3 + c)

        Returns
        -------
        array or list
            A 3-D array for a 3-D array, and a list otherwise.
        """
        return cast(Batch, self._over_batch("_transform", X))

    def fit_transform(self, X: BatchLike, y: Any = None) -> Batch:
        """Do ``fit`` and then ``transform``, reading the values only once."""
        self._check_parameters()
        clouds = unless_lazy(partial(check_shapes, gpu=self._takes_gpu_clouds), X)
        return self._fit_first(clouds, X).transform(clouds)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Any:
        """Name the output's columns. The input's default to x, y, z, channel0, ..."""
        check_is_fitted(self)
        names = column_names(self.n_features_in_, input_features, self.channel_names_in_)
        # A descriptor may appear twice in a pipeline, and its columns must still differ.
        new, taken, repeat = self._new_columns(), set(names), 1
        while taken.intersection(new):
            repeat += 1
            new = [f"{name}__{repeat}" for name in self._new_columns()]
        return np.array(names + new, object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Accept a pipeline's choice of container. Clouds always stay arrays."""
        return self

    def _fit_first(self, clouds: Any, X: BatchLike) -> Self:
        if isinstance(clouds, LazyClouds):
            with numbered([0], clouds):
                clouds = check_shapes(X := [clouds[0]], gpu=self._takes_gpu_clouds)
        self._fit_width(clouds[0].shape[1])
        self.channel_names_in_ = channels_of(X)
        return self

    def _transform(self, clouds: Batch) -> Batch:
        fill = self._fill_on_cpu if self.backend == "cpu" else self._fill_on_gpu
        fill(clouds, out := self._allocate(clouds))
        return out

    def _fit_width(self, n_columns: int) -> Self:
        self.n_features_in_ = n_columns
        return self

    def _allocate(self, clouds: Batch) -> Batch:
        return empty_batch(clouds, self.n_features_in_ + self._n_new_columns(), self._n_rows)

    def _fill_on_cpu(self, clouds: Batch, out: Batch) -> None:
        step = self._cloud_step()
        self._map_clouds(
            lambda i, cloud, n_threads: step(cloud, np.asarray(out[i]), n_threads), clouds
        )

    def _fill_on_gpu(self, clouds: Batch, out: Batch) -> None:
        step, stays = self._gpu_step(), on_gpu(clouds[0])

        def fill(chunk: range) -> None:
            given, wanted = take(clouds, chunk), take(out, chunk)
            if stays:
                step(upload_checked(given), wanted)
            else:
                self._through_gpu(step, given, wanted)

        map_on_gpu(fill, clouds, self._progress_label, 0 if stays else out[0].shape[1])

    def _through_gpu(self, step: BatchStep, clouds: Batch, out: Batch) -> None:
        """Run a step on clouds that are in main memory, as ``out`` is."""
        given = upload_checked(clouds)
        step(given, made := self._allocate(given))
        download(made, out)

    def _n_rows(self, n_points: int) -> int:
        return n_points

    def _n_new_columns(self) -> int:
        return 0

    def _new_columns(self) -> list[str]:
        return []

    def _cloud_step(self) -> CloudStep:
        raise NotImplementedError

    def _gpu_step(self) -> BatchStep:
        raise NotImplementedError
