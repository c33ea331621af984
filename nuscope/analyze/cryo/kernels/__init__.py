"""The numerical work of cryo-EM, as pure functions of arrays."""
