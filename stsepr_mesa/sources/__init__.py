"""The kinds of data, each brought to the one trajectory table."""
