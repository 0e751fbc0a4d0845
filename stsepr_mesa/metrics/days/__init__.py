"""Whole days: the diaries of a travel survey against the stays of a run."""
