"""Array in, array out. Nothing here imports scikit-learn or checks its input."""
