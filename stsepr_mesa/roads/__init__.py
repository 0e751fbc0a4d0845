"""Road networks: travel times between tiles, and the routes and loads of trips."""
