"""Cryo-EM: grid triage, motion, CTF, picking and class averages."""
