"""The sealed file: digests, signatures, trust, writing and verifying."""
