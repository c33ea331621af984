"""The studio: one local page to see, measure and verify, as a thin front on the same runner."""
