"""The GPU's kernels, each ``.cu`` file beside the module that launches it."""
