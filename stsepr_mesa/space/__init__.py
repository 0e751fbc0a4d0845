"""Tilings, their relevance, and the Mesa space over them."""
