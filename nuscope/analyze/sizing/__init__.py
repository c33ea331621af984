"""Finding and measuring particles."""
