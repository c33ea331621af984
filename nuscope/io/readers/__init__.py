"""One module or package a family of formats, each with `read(path) -> Contents`."""
