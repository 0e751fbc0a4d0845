"""What every fit is made of: bounded statistics of each person, their sums, and an estimate from those."""
