"""What every other layer speaks in: datasets, results, provenance, units and errors."""
