"""Kernels for height maps whose rows are the fast scan lines."""
