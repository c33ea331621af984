"""The numerical work of procedures, as pure functions of arrays."""
