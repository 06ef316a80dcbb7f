"""From the journal's records to `cube.nc`."""
