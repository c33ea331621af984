"""Scanning probe images: their faults, their repair and their roughness."""
