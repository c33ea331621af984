"""X-ray spectroscopy: elements, composition and phases."""
