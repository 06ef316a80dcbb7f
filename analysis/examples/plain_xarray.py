"""Slice a cube with xarray alone. Usage: python plain_xarray.py [outputs/demo/cube.nc]"""

import sys

import numpy as np
import xarray as xr

cube = xr.load_dataset(sys.argv[1] if len(sys.argv) > 1 else "outputs/demo/cube.nc")
part = cube.isel(dataset=0, model=0).sel(test="original", rate=cube["rate"].max())

# A baseline has no mechanism or rate, so subtracting it pairs each fit with the same split's fit without holes.
change = part["statistical_parity_difference"] - part["baseline_statistical_parity_difference"]
print("Change in the parity gap at the highest rate", change.mean("seed").to_pandas().round(3), sep="\n")

# Failed fits are NaN, so each cell has its own count.
error = change.std("seed", ddof=1) / np.sqrt(change.count("seed"))
print("\nIts Monte Carlo error", error.to_pandas().round(3), sep="\n")

# Any other measure can be made from the counts.
counts = part["confusion"].isel(imputer=0)
wrongly_refused = counts.sel(outcome="fn") / counts.sel(outcome=["tp", "fn"]).sum("outcome")
print("\nFalse negative rate, with the first imputer", wrongly_refused.mean("seed").to_pandas().round(3), sep="\n")
