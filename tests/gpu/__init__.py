"""The checks that need a GPU: see scripts/gpu-check."""
