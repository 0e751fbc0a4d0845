"""A run as arrays: set-up, the loop over ticks, and the table of moves. No Mesa here."""
