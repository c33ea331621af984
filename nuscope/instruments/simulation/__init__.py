"""The physics behind the simulated instruments."""
