"""A decomposition's variables as tidy tables."""

import pandas as pd
import xarray as xr

_WHOLE_NUMBERS = {"rank": int, "unprivileged_rows": int, "privileged_rows": int}


def tidy(variable: xr.DataArray) -> pd.DataFrame:
    """A column for each dimension and each statistic. What has no estimate is left out."""
    frame = variable.to_dataset("statistic").to_dataframe([name for name in variable.dims if name != "statistic"])
    return frame.dropna(subset="estimate").reset_index()


def by_side(variable: xr.DataArray) -> pd.DataFrame:
    """Each group's estimate, then the gap with its interval."""
    gap = variable.sel(side="gap", drop=True)
    columns = {
        group: variable.sel(side=group, statistic="estimate", drop=True) for group in ("unprivileged", "privileged")
    } | {
        name: gap.sel(statistic=statistic, drop=True)
        for name, statistic in (("gap", "estimate"), ("gap_low", "ci_low"), ("gap_high", "ci_high"))
    }
    frame = xr.Dataset(columns).to_dataframe(columns["gap"].dims)
    return frame.dropna(how="all").reset_index()


def verdicts(results: xr.Dataset) -> pd.DataFrame:
    frame = results[["verdict", "reason", "advice"]].to_dataframe(results["verdict"].dims).reset_index()
    return frame[frame["verdict"] != ""]


def clusters(results: xr.Dataset) -> pd.DataFrame:
    """Ranked clusters only, the widest gap first."""
    rows = results["cluster_rows"]
    facts = xr.Dataset(
        {
            "rank": results["cluster_rank"],
            "description": results["cluster_words"],
            **{f"{group}_rows": rows.sel(group=group, drop=True) for group in rows["group"].values},
        }
    )
    frame = facts.to_dataframe(results["cluster_rank"].dims).dropna(subset="rank").astype(_WHOLE_NUMBERS).reset_index()
    frame = frame.merge(by_side(results["cluster_loss"]))
    frame["order"] = frame.groupby(["dataset", "model", "measure"], sort=False).ngroup()
    return frame.sort_values(["order", "rank"]).drop(columns="order")


def comparisons(results: xr.Dataset) -> pd.DataFrame:
    """Each model with `per_group` against its pooled twin, and each of the others against the first."""
    models = list(results["model"].values)
    pairs = pd.DataFrame({"model": models, "reference": [twin or models[0] for twin in results["pooled"].values]})
    frame = tidy(results["model_change"]).merge(pairs[pairs["model"] != pairs["reference"]])
    return frame.merge(results["pooled"].to_dataframe().ne("").rename(columns={"pooled": "per_group"}).reset_index())


def curves(results: xr.Dataset) -> pd.DataFrame:
    """Each group's power law, and how far it can be trusted."""
    frame = results["curve_fit"].to_dataframe("fit")
    estimates = {name: results["power_law"].sel(parameter=name, drop=True) for name in ("alpha", "beta", "delta")}
    for name, estimate in (estimates | {"own_rows": results["own_rows"]}).items():
        for ending, statistic in (("", "estimate"), ("_low", "ci_low"), ("_high", "ci_high")):
            frame[name + ending] = estimate.sel(statistic=statistic, drop=True).to_numpy().ravel()
    return frame[frame["fit"] != ""].reset_index()


def rows_needed(results: xr.Dataset) -> pd.DataFrame:
    names = {"estimate": "doubling", "ci_low": "doubling_low", "ci_high": "doubling_high"}
    needed, doubling = (tidy(results[name]).drop(columns="std_error") for name in ("rows_needed", "doubling"))
    return needed.merge(doubling.rename(columns=names))


def all_tables(results: xr.Dataset) -> dict[str, tuple[pd.DataFrame, str]]:
    """By name, each table that these results have, with its caption."""
    gap = "The gap is unprivileged minus privileged."
    tables = {
        "verdicts": (verdicts(results), "What would close each gap."),
        "terms": (by_side(results["terms"]), f"The terms of each group's loss. {gap}"),
        "causes": (by_side(results["causes"]), f"The loss by cause, allowing for the refits' shared pool. {gap}"),
        "noise_bounds": (
            tidy(results["noise_bounds"]).drop(columns="std_error"),
            "Bounds on each group's noise. The nearest neighbour's hold in large samples only.",
        ),
        "models": (comparisons(results), f"Each model's loss minus that of its reference. {gap}"),
    }
    if "curve_loss" in results:
        tables["curves"] = by_side(results["curve_loss"]), f"Loss by the share of the pool trained on. {gap}"
        tables["power_laws"] = curves(results), "Each group's loss as alpha * n^-beta + delta, for its n rows."
        tables["rows_needed"] = (
            rows_needed(results),
            "Further rows that would bring the gap under the target, by whose rows they are, and the change in the "
            f"gap if those were doubled. {gap}",
        )
    if "cluster_loss" in results:
        tables["clusters"] = clusters(results), f"Clusters, ranked on rows of the pool and measured on test rows. {gap}"
    if "inflation" in results:
        tables["inflation"] = tidy(results["inflation"]), f"The change that the holes make in each term. {gap}"
    return {name: each for name, each in tables.items() if len(each[0])}
