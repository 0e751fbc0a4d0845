"""Sweeps and replicates, on local processes or a Dask cluster."""
