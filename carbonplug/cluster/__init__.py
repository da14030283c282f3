"""The life cycle of jobs and hosts: what a policy sees and decides, on any engine."""
