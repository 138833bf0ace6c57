"""The sizes and training settings of each head."""

from typing import Any

_COMPACT = {
    "module": {},
    "n_points": 1024,
    "points_per_step": 128,
    "augment": ("stretch",),
    "follows_headings": True,
    "principal_axes": True,
    "n_votes": 2,
    "max_epochs": 24,
    "invariant_epochs": 48,
    "least_steps": 300,
    "batch_size": 64,
    "optimizer": "muon",
    "lr": 0.015,
    "weight_decay": 0.1,
    "smoothing": 0.2,
    "iou_weight": 0.0,
}
_COMPACT_SEGMENTER = _COMPACT | {
    "n_points": 2048,
    "points_per_step": 256,
    "lr": 0.01,
    "max_epochs": 40,
    "batch_size": 16,
    "iou_weight": 1.0,
}

_PAPER = {
    "follows_headings": False,
    "principal_axes": False,
    "n_points": 2048,
    "points_per_step": 2048,
    "n_votes": 1,
    "max_epochs": 200,
    "invariant_epochs": 200,
    "least_steps": 0,
    "batch_size": 16,
    "optimizer": "adam",
    "weight_decay": 0.0,
    "smoothing": 0.0,
    "iou_weight": 0.0,
}
_MLP_PAPER = _PAPER | {"augment": (), "lr": 5e-4}
_MLP_WIDTHS = {"shared_widths": (1024,) * 4, "dropout": 0.4, "mean_pool": False}
_ODFNET_PAPER = _PAPER | {"augment": ("stretch", "flips", "quarter_turns"), "lr": 1e-3}
_ODFNET_WIDTHS = {
    "n_neighbors": 32,
    "dir_widths": (32, 16),
    "glob_widths": (256, 64),
    "edge_widths": (32, 64, 64),
    "block_widths": (64, 64, 64),
    "joined_widths": (128, 128),
    "point_widths": (32, 64, 128),
    "shared_widths": (512, 1024),
    "mean_pool": False,
    "point_dropout": 0.5,
    "dropout": 0.5,
}

Presets = dict[str, dict[str, Any]]

MLP_CLASSIFIER: Presets = {
    "compact": _COMPACT,
    "paper": _MLP_PAPER | {"module": _MLP_WIDTHS | {"head_widths": (512, 256, 128)}},
}
MLP_SEGMENTER: Presets = {
    "compact": _COMPACT_SEGMENTER,
    "paper": _MLP_PAPER
    | {"module": _MLP_WIDTHS | {"head_widths": (1024, 512, 256, 128), "reuse_shared": False}},
}
ODFNET_CLASSIFIER: Presets = {
    "compact": _COMPACT,
    "paper": _ODFNET_PAPER
    | {
        "module": _ODFNET_WIDTHS | {"head_widths": (512, 256)},
        "n_points": 1024,
        "points_per_step": 1024,
        "n_votes": 8,
    },
}
ODFNET_SEGMENTER: Presets = {
    "compact": _COMPACT_SEGMENTER | {"module": {"shared_widths": (192, 256)}},
    "paper": _ODFNET_PAPER
    | {"module": _ODFNET_WIDTHS | {"head_widths": (1024, 512, 256)}, "n_votes": 8},
}
