"""One module a group of tools. Each tool imports what it needs, so that start-up stays quick."""
