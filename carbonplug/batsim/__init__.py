"""For users of Batsim: a stand-in for its binary, and carbon for the runs that it has already made."""
