"""Synthetic job logs and node lists of one small site."""

from pathlib import Path

LOGS = Path(__file__).parent
