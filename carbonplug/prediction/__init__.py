"""Predicts tasks' runtime and energy on any node from small runs on one, after West et al.'s Augur."""
