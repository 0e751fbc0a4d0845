"""Schedulers: when people move, and whether the trip goes home."""
