"""The grid: planning it, running it, and turning the journal's records into `cube.nc`."""
