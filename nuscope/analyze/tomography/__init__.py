"""FIB-SEM volumes and tilt series."""
