"""The physics and statistics of X-ray spectra, as pure functions."""
