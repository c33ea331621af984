"""The numerical work of tomography: pure functions of arrays."""
