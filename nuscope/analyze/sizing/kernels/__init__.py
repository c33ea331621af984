"""Kernels of particle sizing."""
