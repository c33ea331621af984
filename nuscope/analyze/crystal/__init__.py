"""Periodic things: spectra, gratings, lattices, atom columns and crystal structures."""
