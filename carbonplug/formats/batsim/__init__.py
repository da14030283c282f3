"""Batsim's workloads, events and outputs."""
