"""The report on `decomposition.nc`. Its intervals and verdicts are in the file, so this only lays them out."""
