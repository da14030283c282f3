"""The ledger, the only place where energy meets intensity, and the tracer."""
