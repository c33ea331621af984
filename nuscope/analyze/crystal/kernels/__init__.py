"""The numerical work on periodic images and diffraction patterns."""
