"""Kernels of relief."""
