"""What a scheduling policy costs in CO2 and in waiting time."""
