"""From public facts and noisy sums to a profile. Nothing here can reach a real record."""
