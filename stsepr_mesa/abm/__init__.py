"""The run as Mesa sees it: a space, a network and a collector. What is written to them reaches the run."""
