"""Fits power models to a log of load and watts."""
