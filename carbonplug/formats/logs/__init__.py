"""Job logs: SWF, Slurm and HTCondor."""
