"""Numerical kernels that several techniques share: pure functions of arrays."""
