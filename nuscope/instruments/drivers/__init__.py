"""One module a driver; a simulator's profile is the YAML file of the same name."""
