"""Whether work goes to a Dask cluster. Dask is never imported here: its user has done that."""

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from joblib import parallel_config
from joblib.parallel import get_active_backend


def in_dask_task() -> bool:
    """Tell whether a Dask worker is running this thread."""
    if "distributed" not in sys.modules:
        return False
    try:
        sys.modules["distributed"].get_worker()
    except ValueError:
        return False
    return True


def uses_cluster(n_jobs: int | None) -> bool:
    """Tell whether joblib's Dask backend should get the work. A worker keeps its own."""
    if n_jobs == 1 or "distributed" not in sys.modules:
        return False
    return type(get_active_backend()[0]).__name__ == "DaskDistributedBackend" and not in_dask_task()


def kept_local() -> AbstractContextManager[Any]:
    """Keep steps that are too small to be worth sending in this process."""
    return parallel_config(backend="threading") if uses_cluster(None) else nullcontext()
