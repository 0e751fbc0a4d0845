"""Reading, cleaning and writing users' files."""
