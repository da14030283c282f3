"""Places workflow tasks by their predicted carbon, energy or finish time."""
