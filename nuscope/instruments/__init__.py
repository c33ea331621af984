"""Guarded instrument control."""
