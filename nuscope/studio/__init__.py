"""The local page for seeing, measuring and verifying."""
