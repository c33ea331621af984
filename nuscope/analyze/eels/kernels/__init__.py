"""The physics and statistics of energy-loss spectra, as pure functions."""
