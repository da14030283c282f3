"""The real Batsim: driving it, and accounting for what it did."""
