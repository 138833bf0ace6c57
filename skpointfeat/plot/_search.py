"""A search's scores against each of its parameters."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from textwrap import fill
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._parameters import check_option, require, some_of
from .._typing import Floats
from ._canvas import as_text, axes_for, is_solid

_LETTERS_ACROSS, _LOG_RANGE = 30, 8


def plot_search(
    search: Any,
    params: str | Sequence[str] | None = None,
    *,
    metric: str | None = None,
    axes: Any = None,
) -> Any:
    """Draw a search's validation score against each parameter, such as k, radius or m.

    Each dot is a candidate, and the star is the one chosen. The curve joins the best at each
    value, with its standard deviation over the folds. Candidates that failed are left out. Of a
    halving search, the first round is drawn, in which all compete.

    Parameters
    ----------
    search : fitted GridSearchCV or the like
    params : str or sequence of str, optional
        By default, all that take more than one value.
    metric : str, optional
        For a search with several scorers. By default, its ``refit`` or else the first.
    axes : array of matplotlib axes, optional
        One for each parameter.

    Returns
    -------
    axes : ndarray of shape (n_params,)

    Examples
    --------
    >>> from sklearn.model_selection import GridSearchCV
    >>> from skpointfeat import PointCloudClassifier
    >>> from skpointfeat.datasets import make_shapes
    >>> from skpointfeat.plot import plot_search
    >>> search = GridSearchCV(PointCloudClassifier(), {"n_points": [32, 128]}, cv=2)
    >>> [ax.get_xlabel() for ax in plot_search(search.fit(*make_shapes(20, 128)))]
    ['n_points']
    """
    if hasattr(search, "fit"):
        check_is_fitted(search)
    require(hasattr(search, "cv_results_"), "search", search, "a fitted GridSearchCV or the like")
    results = getattr(search, "all_cv_results_", search.cv_results_)
    metric = _chosen_metric(results, search.refit, metric)
    means, spreads = (np.asarray(results[f"{kind}_test_{metric}"]) for kind in ("mean", "std"))
    usable = np.flatnonzero(np.isfinite(means) & (np.asarray(results.get("iter", 0)) == 0))
    if len(usable) == 0:
        raise ValueError(f"No candidate of the search has a finite {metric}.")
    tried: dict[str, dict[int, Any]] = {}
    for index in usable.tolist():
        for name, value in results["params"][index].items():
            tried.setdefault(name, {})[index] = value
    varied = [name for name, values in tried.items() if len(set(map(repr, values.values()))) > 1]
    names = varied or list(tried) if params is None else some_of("params", params, tried)
    require(names, "search", search, "one over at least one parameter")

    axes = axes_for(axes, [False] * len(names), 4, (2.7 if len(names) > 2 else 4.0, 3.2))
    require(not any(map(is_solid, axes)), "axes", axes, "2-D")
    best = repr(getattr(search, "best_params_", results["params"][usable[means[usable].argmax()]]))
    chosen = np.array([repr(candidate) == best for candidate in results["params"]])
    for ax, name, title in zip(axes, names, _short_names(names), strict=True):
        own = np.array(list(tried[name]))
        places = _lay_out(ax, list(tried[name].values()))
        tops = [max(own[places == place], key=means.__getitem__) for place in np.unique(places)]
        ax.errorbar(np.unique(places), means[tops], spreads[tops], capsize=3, marker="o", zorder=2)
        ax.plot(places, means[own], ".", color="0.6", zorder=1)
        star = places[chosen[own]], means[own][chosen[own]]
        ax.plot(*star, "*", color="tab:red", markersize=13, zorder=3)
        ax.set_xlabel(title)
    limits = [limit for ax in axes for limit in ax.get_ylim()]
    for ax in axes:
        ax.set_ylim(min(limits), max(limits))
    axes[0].set_ylabel(f"validation {as_text(metric)}")
    return axes


def _chosen_metric(results: Mapping[str, Any], refit: Any, metric: str | None) -> str:
    metrics = [key.removeprefix("mean_test_") for key in results if key.startswith("mean_test_")]
    if metric is None:
        return str(refit if refit in metrics else metrics[0])
    check_option("metric", metric, metrics)
    return metric


def _short_names(names: list[str]) -> list[str]:
    """Keep each name's last step and parameter, if that tells them apart."""
    short = [" ".join(name.split("__")[-2:]) for name in names]
    return list(map(as_text, short if len(set(short)) == len(short) else names))


def _fit_side_by_side(labels: Iterable[str]) -> bool:
    return len(" ".join(labels)) <= _LETTERS_ACROSS


def _lay_out(ax: Any, values: list[Any]) -> Floats:
    """Set up the horizontal axis for a parameter's values, and give the place of each."""
    ax.margins(x=0.15)
    if all(
        isinstance(v, Real) and not isinstance(v, bool) and np.isfinite(float(v)) for v in values
    ):
        places = np.array(values, np.float64)
        if 0 < _LOG_RANGE * places.min() <= places.max():
            ax.set_xscale("log")
        ticks = {tick: f"{tick:g}" for tick in np.unique(places)}
        if _fit_side_by_side(ticks.values()) and all(float(text) == t for t, text in ticks.items()):
            ax.set_xticks(list(ticks), list(ticks.values()))
            ax.set_xticks([], minor=True)
        return places
    distinct = dict(zip(map(repr, values), values, strict=True))
    labels = [
        as_text(fill(str(value), 32, max_lines=3, placeholder="…")) for value in distinct.values()
    ]
    ax.set_xticks(range(len(labels)), labels)
    if not _fit_side_by_side(labels):
        ax.tick_params("x", labelrotation=30, labelrotation_mode="xtick")
    return np.array([list(distinct).index(repr(value)) for value in values], np.float64)
