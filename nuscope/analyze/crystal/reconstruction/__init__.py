"""From an image's lattice to the atoms in its cell. Pure functions; lengths are in Å."""
