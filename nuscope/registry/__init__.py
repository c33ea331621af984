"""The skills: loading, checking and finding them."""
