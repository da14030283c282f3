"""Grid intensity and traffic lights, and where a run lies in them."""
