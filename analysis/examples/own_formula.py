"""A regression of one's own, clustered by seed. Usage: python own_formula.py [outputs/demo/cube.nc]"""

import sys

import fairmiss_analysis as fa

cube = fa.open_cube(sys.argv[1] if len(sys.argv) > 1 else "outputs/demo")
part = cube.isel(dataset=0, model=0).sel(test="original")

# Does the imputer change how fast each mechanism moves the gap?
fit = fa.regress(part, "change ~ 0 + mechanism:rate + mechanism:rate:imputer", "statistical_parity_difference")
print(fit.conf_int().set_axis(["ci_low", "ci_high"], axis=1).assign(estimate=fit.params).round(3).to_string())
