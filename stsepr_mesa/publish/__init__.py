"""Synthetic data with a differential privacy guarantee for each person.

`records.py` reads the records and `curator.py` holds them. `fit/` may import neither: it asks for noisy sums.
"""
