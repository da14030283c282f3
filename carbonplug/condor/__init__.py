"""The tools for a live HTCondor pool."""
