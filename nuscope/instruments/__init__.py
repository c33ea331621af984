"""Guarded instrument control: drivers, the guard over them, and procedures above the guard."""
