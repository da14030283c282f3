"""Workflows, their traces, and the nodes and predictions that go with them."""
