"""Measurements of power and energy, and the models fitted to them."""
