"""Electron energy-loss spectroscopy: edges, composition and thickness."""
