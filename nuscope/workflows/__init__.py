"""Whole jobs, from a path to the JSON answer that every interface presents."""
