"""Friendship graphs, as arrays for the rules and as a Mesa `NetworkGrid`."""
