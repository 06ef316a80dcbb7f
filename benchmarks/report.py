"""The time and memory of `fairmiss report`: for the demo's cube, and for one of a million cells."""

import json
import tempfile
from pathlib import Path

import numpy as np
import xarray as xr

import fairmiss
from bench import FAIRMISS, arguments, measure
from fairmiss.cube.metrics import metrics_of

#: With 1,000 seeds, a million cells.
COPIES = {"dataset": 2, "mechanism": 5, "rate": 5, "imputer": 5, "model": 4}
FAILED_SHARE = 0.001


def enlarge(cube, seeds, copies=COPIES):
    """A cube of this shape, whose cells are the given cube's with their test rows drawn afresh. A few fits fail."""
    random = np.random.default_rng(0)
    places = {name: np.arange(count) % cube.sizes[name] for name, count in (copies | {"seed": seeds}).items()}
    places["rate"].sort()
    large = cube.isel(places)
    study, datasets = json.loads(cube.attrs["study"]), json.loads(cube.attrs["datasets"])
    labels = {"rate": np.round(np.linspace(0.1, 0.5, copies["rate"]), 3), "seed": np.arange(seeds)}
    for name in copies.keys() - labels.keys():
        originals = large[name].values.tolist()
        labels[name] = [each + str(place // cube.sizes[name] or "") for place, each in enumerate(originals)]
        for table in [study[name], datasets][: 1 + (name == "dataset")]:
            table |= {new: table[old] for new, old in zip(labels[name], originals, strict=True)}
    large = large.assign_coords(labels).assign_attrs(study=json.dumps(study), datasets=json.dumps(datasets))
    for prefix in ("", "baseline_"):
        counts, status = large[f"{prefix}confusion"], large[f"{prefix}status"]
        status.values = (random.random(status.shape) < FAILED_SHARE).astype(np.int8)
        counts.values = random.poisson(counts.values).astype(np.float32)
        counts.values[status.values == 1] = np.nan
        for name, values in metrics_of(counts.values.astype(float)).items():
            large[prefix + name].values = values
    return large


def main():
    options = arguments(__doc__, seeds=1000)
    print("| cube | cells | file, MB | seconds | target | share of it | peak memory, GB | page, MB |")
    print("|---|---:|---:|---:|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as scratch:
        demo, large = Path(scratch, "demo"), Path(scratch, "large")
        large.mkdir()
        enlarge(fairmiss.demo(demo, quiet=True), options.seeds).to_netcdf(large / "cube.nc")
        for name, folder, target in (("the demo's", demo, 8), (f"{options.seeds:,} seeds", large, 120)):
            usage = measure(*FAIRMISS, "report", folder)
            with xr.open_dataset(folder / "cube.nc") as cube:
                cells = cube["status"].size
            file, page = ((folder / each).stat().st_size / 1e6 for each in ("cube.nc", "report.html"))
            print(
                f"| {name} | {cells:,} | {file:,.1f} | {usage.seconds:.1f} | {target} | {usage.seconds / target:.2f} "
                f"| {usage.total_megabytes / 1000:.2f} | {page:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
