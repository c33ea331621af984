"""Everyday operations on images and stacks."""
