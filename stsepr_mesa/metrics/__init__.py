"""Mobility measures, their histograms, and scores of synthetic against real."""
