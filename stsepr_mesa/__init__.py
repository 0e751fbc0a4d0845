"""Synthetic human mobility on Mesa, with a report of how realistic it is."""
