"""Kernels of 4D-STEM."""
