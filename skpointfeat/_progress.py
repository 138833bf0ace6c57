"""Progress bars: widgets in a notebook that has them, and otherwise text."""

import warnings
from collections.abc import Iterable, Iterator

from tqdm import TqdmWarning

# A notebook without ipywidgets gets text bars, which is no cause for a warning on import.
with warnings.catch_warnings(action="ignore", category=TqdmWarning):
    from tqdm.auto import tqdm as progress_bar

__all__ = ["progress_bar", "with_progress"]


def with_progress[Result](
    results: Iterable[tuple[int, Result]], total: int, label: str | None, unit: str = "cloud"
) -> Iterator[Result]:
    """Pass on results, each paired with the work it stands for. A ``label`` shows a bar."""
    if label is None:
        yield from (result for _, result in results)
        return
    with progress_bar(total=total, desc=label, unit=unit) as bar:
        for count, result in results:
            bar.update(count)
            yield result
