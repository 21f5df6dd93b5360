"""Reading particles and tables from files, and writing results to files."""
