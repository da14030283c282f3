"""What a run gives: its tables, its summary and its files."""
