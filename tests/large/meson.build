# For scripts/limits.
executable('large-layers', 'main.c', 'samples.c', 'tensors.c', dependencies: support_dep)
