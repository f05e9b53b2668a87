"""Reading frames and tables, and writing files."""
