"""Build the manual with: sphinx-build -W docs build/manual"""

import logging
import os
import re
from importlib import metadata
from pathlib import Path

from sphinx_gallery.sorting import FunctionSortKey

# A printed page has no use for progress bars.
os.environ["TQDM_DISABLE"] = "1"
# The theme's dependencies put a handler on the root logger, which would print all of Dask's log.
logging.getLogger("distributed").propagate = False

project = "skpointfeat"
release = metadata.version(project)
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autosummary", "sphinx_gallery.gen_gallery"]
nitpicky = True
templates_path = ["_templates"]
exclude_patterns = ["_templates", "gallery/*.ipynb"]
html_theme = "furo"
html_show_copyright = False
# Quoted options must stay as they are typed.
smartquotes = False
myst_heading_anchors = 3

autodoc_typehints = "none"
numpydoc_show_class_members = False

EXAMPLES = [
    "quick_start",
    "own_folder",
    "descriptors",
    "grid_search",
    "rotation_invariance",
    "shape_retrieval",
    "lidar_tile",
    "neural_heads",
    "part_segmentation",
    "dask_cluster",
]
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "filename_pattern": r"\.py$",
    "within_subsection_order": FunctionSortKey([f"{name}.py" for name in EXAMPLES].index),
    "abort_on_example_error": True,
    "capture_repr": (),
    "default_thumb_file": str(Path(__file__).parent / "overview.png"),
    "download_all_examples": False,
    "write_computation_times": False,
}


def link_to_gallery(app, name, source):
    """A link that opens an example's script in the repository opens its page here."""
    source[0] = re.sub(r"\(\.\./examples/(\w+)\.py\)", r"(gallery/\1.rst)", source[0])


def setup(app):
    app.connect("source-read", link_to_gallery)
