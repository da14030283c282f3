"""Platforms, workloads and grid intensity as plain typed data. Nothing here does I/O."""
