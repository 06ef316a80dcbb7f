"""Do the intervals mean what they say? Coverage against known truth, and false alarms over fresh datasets."""

import itertools

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtr

import fairmiss
import fairmiss_analysis as fa

GAP = "statistical_parity_difference"
RATES = np.array([0.1, 0.3, 0.5])
SLOPE = xr.DataArray([0.0, -0.4, -0.1], {"mechanism": ["MCAR", "MAR", "MNAR"]})
#: Each imputer lets this much of the slope through.
EXPOSURE = xr.DataArray([1.0, 0.6, 0.6], {"imputer": ["drop", "mean", "knn"]})
AUDIT_ERROR = xr.DataArray([0.0, 0.06], {"test": ["amputed", "complete_cases"]})
RATE = xr.DataArray(RATES, {"rate": RATES})
BASELINE, THRESHOLD, LOWEST_PASS = -0.2, -0.3, -0.2
#: Standard deviations. A seed has its own baseline, its own shift of every cell, and its own slope for each mechanism.
SPLIT, SHIFT, TILT, NOISE = 0.03, 0.02, 0.1, 0.02
FAILED = 0.1


def simulate(studies, seeds, failed=0.0, seed=0):
    """A cube in which each `dataset` is an independent study of the same truth."""
    random = np.random.default_rng([seed, seeds])
    sizes = {"dataset": studies, "mechanism": 3, "rate": 3, "imputer": 3, "test": 2, "seed": seeds}

    def normal(deviation, *dimensions):
        dimensions = ("dataset", *dimensions, "seed")
        return xr.DataArray(random.normal(0, deviation, [sizes[name] for name in dimensions]), dims=dimensions)

    baseline = BASELINE + normal(SPLIT)
    values = baseline + normal(SHIFT) + (SLOPE * EXPOSURE + normal(TILT, "mechanism")) * RATE + AUDIT_ERROR
    values = values + normal(NOISE, "mechanism", "rate", "imputer", "test")
    values = values.where(ndtr(normal(1, "mechanism", "rate", "imputer")) >= failed)
    labels = {"dataset": range(studies), "seed": range(seeds)}
    return xr.Dataset({GAP: values, f"baseline_{GAP}": baseline}, labels, {"test_train_ratio": 0.25})


def true_shares():
    means = SLOPE * EXPOSURE * RATE
    variances = {name: float(means.mean(set(means.dims) - {name}).var()) for name in means.dims}
    variances["interactions"] = float(means.var()) - sum(variances.values())
    variances["seed"] = SPLIT**2 + SHIFT**2 + (TILT * RATES.mean()) ** 2 / SLOPE.size + NOISE**2 / means.size
    variances["seed by setting"] = SPLIT**2 + SHIFT**2 + TILT**2 * (RATES**2).mean() + NOISE**2 - variances["seed"]
    return xr.DataArray(list(variances.values()), {"source": list(variances)}) / sum(variances.values())


def true_false_passes():
    """Given all that a seed shares between them, the two test sets' values are independent."""
    nodes, weights = (xr.DataArray(each, dims="node") for each in np.polynomial.hermite_e.hermegauss(150))
    shared = BASELINE + SLOPE * EXPOSURE * RATE + nodes * np.sqrt(SPLIT**2 + SHIFT**2 + (TILT * RATE) ** 2)
    fails, passes = ndtr((LOWEST_PASS - shared) / NOISE), ndtr((shared + float(AUDIT_ERROR[1]) - LOWEST_PASS) / NOISE)
    return (weights * fails * passes).sum("node") / (weights * fails).sum("node")


def covered(table, truth, low="ci_low", high="ci_high"):
    """Whether each interval holds the truth, which is a number or is looked up by the row's labels."""
    table = table.dropna(subset=low)
    if isinstance(truth, xr.DataArray):
        truth = truth.sel({name: xr.DataArray(table[name].to_numpy()) for name in truth.dims}).values
    return (table[low] <= truth) & (truth <= table[high])


def coverages(cube):
    """The share of each kind of 95% interval that holds the truth, and of studies with no false alarm."""
    part, slopes = cube.sel(test="amputed"), SLOPE * EXPOSURE
    dropped = part.sel(imputer="drop")
    effects = dict(list(fa.effects(dropped, GAP, "dataset").groupby("term")))
    pairs = fa.contrasts(part, GAP, inference="dataset", measure="value")
    true_pairs = (slopes - slopes.rename(imputer="versus")) * RATES.mean()
    shares = fa.variance_shares(part, GAP, "dataset").query("source != 'model'")
    is_noise, spread = shares["source"].str.startswith("seed"), np.sqrt(SHIFT**2 + (TILT * RATE) ** 2 + NOISE**2)
    usable = float(part[GAP].notnull().mean())
    all_pairs = covered(pairs, true_pairs, "simultaneous_low", "simultaneous_high")
    crossings = fa.crossings(dropped.sel(mechanism="MAR"), GAP, THRESHOLD, "dataset")
    hits = {
        "`costs`": covered(fa.costs(part, GAP, "dataset"), slopes * RATE),
        "`effects`, mean change": covered(effects["mean_change"], SLOPE * RATES.mean()),
        "`effects`, slope": covered(effects["slope"], SLOPE),
        "`effects`, between mechanisms": covered(effects["mean_change vs MCAR"], SLOPE * RATES.mean()),
        "`bends`": covered(fa.bends(part, GAP, "dataset"), 0),
        "`contrasts`": covered(pairs, true_pairs),
        "`contrasts`, all pairs at once": all_pairs.groupby([pairs["dataset"], pairs["mechanism"]]).all(),
        "`ranking`, mean size": covered(
            fa.ranking(part.sel(mechanism="MAR"), GAP, inference="dataset"), -BASELINE + 0.4 * EXPOSURE * RATES.mean()
        ),
        # To find that it does not cross is a miss.
        "`crossings`": (crossings["ci_low"] <= 0.25) & (crossings["ci_high"] >= 0.25),
        "`mismeasurement`": covered(fa.mismeasurement(cube, GAP, "dataset"), float(AUDIT_ERROR[1])),
        "`false_passes`": covered(fa.false_passes(cube, GAP, (LOWEST_PASS, 1), "dataset"), true_false_passes()),
        "`variance_shares`, factors": covered(shares[~is_noise], true_shares()),
        "`variance_shares`, seeds": covered(shares[is_noise], true_shares()),
        "`seeds_needed`": covered(fa.seeds_needed(part, GAP, 0.001), (spread / 0.001) ** 2 / usable),
    }
    return pd.Series({name: each.mean() for name, each in hits.items()})


def formula_coverage(cube):
    part = cube.sel(test="amputed", mechanism="MAR", imputer=["drop", "mean"])
    fits = (fa.regress(part.sel(dataset=each), "change ~ rate * imputer", GAP, "dataset") for each in part["dataset"])
    ends = np.array([fit.conf_int().to_numpy() for fit in fits])
    truth = np.array([0, 0, -0.4, 0.4 * 0.4])
    return ((ends[..., 0] <= truth) & (truth <= ends[..., 1])).mean()


def fresh_table(random, rows):
    """The group is a coin toss, so by symmetry the population's gap is 0, with holes or without."""
    features = random.normal(size=(rows, 3))
    label = features @ [1.0, 0.7, 0.4] + random.logistic(size=rows) > 0
    return pd.DataFrame(features, columns=["a", "b", "c"]).assign(label=label * 1, group=random.integers(0, 2, rows))


def false_alarms(datasets, seeds, rows=500):
    """Run real studies on fresh tables, and find how often a change in the gap is called significant."""
    random = np.random.default_rng(0)
    roles = {"label": "label", "favorable": 1, "group": "group", "privileged": 1, "incomplete": ["a"]}
    tables = {f"table{each}": {"data": fresh_table(random, rows), **roles} for each in range(datasets)}
    grid = {"mechanisms": ["MNAR"], "rates": [0.5], "imputers": ["mean"], "models": ["logistic"], "seeds": max(seeds)}
    cube = fairmiss.run(fairmiss.Study(grid={"datasets": list(tables), **grid}, dataset=tables), jobs=1, quiet=True)
    alarms = {}
    for test, inference, count in itertools.product(["original", "amputed"], ["population", "dataset"], seeds):
        found = fa.costs(cube.sel(test=test).isel(seed=slice(count)), GAP, inference)
        alarms[f"`{inference}`, on `{test}` rows", f"{count} seeds"] = (found["p_value"] < 0.05).mean()
    return pd.Series(alarms).unstack(sort=False)


def print_table(corner, table):
    rows = [[name, *(f"{100 * share:.1f}" for share in row)] for name, row in table.iterrows()]
    for row in [[corner, *table], ["---"] + ["---:"] * table.shape[1], *rows]:
        print(f"| {' | '.join(row)} |")
    print(flush=True)


def main():
    from bench import arguments

    options = arguments(__doc__, studies=2000, datasets=200)
    columns = {}
    for failed, seeds in itertools.product([0, FAILED], [5, 10, 100]):
        cube = simulate(options.studies, seeds, failed)
        column = columns[f"{seeds} seeds{', failures' * bool(failed)}"] = coverages(cube)
        column["`regress`"] = formula_coverage(cube.isel(dataset=slice(options.studies // 2)))
    print_table("covers the truth, %", pd.DataFrame(columns))
    if options.datasets:
        print_table("rejects a true null, %", false_alarms(options.datasets, [5, 10, 100]))


if __name__ == "__main__":
    main()
