"""One module a procedure, written once for every instrument that it fits."""
