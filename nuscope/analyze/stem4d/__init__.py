"""Images from a diffraction pattern at every scan position."""
