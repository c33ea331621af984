"""Kernels of the everyday operations."""
