"""The experiments of the STS-EPR paper, beside its published figures."""
