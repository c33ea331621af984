"""Scanning probe files: one signal a channel, heights in nm and first, the top row first."""
