"""One module a command. Each imports what it needs inside `run`, so that start-up stays quick."""
