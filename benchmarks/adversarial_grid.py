"""A whole adversarial grid on the NYPD table: `fairmiss run`, start-up and report included, beside `peer_grid.py`."""

import sys
import tempfile
from pathlib import Path

import pandas as pd
import xarray as xr

from bench import FAIRMISS, NYPD_FILE, arguments, measure, write_nypd_study
from peer_grid import IMPUTERS, MECHANISMS, RATES

GAP = "statistical_parity_difference"

if __name__ == "__main__":
    options = arguments(__doc__, seeds=10, jobs=2)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        grid = {"mechanisms": MECHANISMS, "rates": RATES, "imputers": IMPUTERS, "models": ["adversarial"]}
        study = write_nypd_study(folder, options.data, seeds=options.seeds, **grid)
        # Three short runs to the peer's one long one. The first may also compile.
        runs = [
            measure(*FAIRMISS, "run", study, "--out", folder / str(turn), "--jobs", options.jobs) for turn in range(3)
        ]
        ours, peer_script = sorted(runs)[1], Path(__file__).with_name("peer_grid.py")
        peer = measure(
            sys.executable, peer_script, options.data / NYPD_FILE, options.seeds, options.jobs, folder / "peer"
        )
        our_results = xr.load_dataset(folder / "0" / "cube.nc").sel(test="original")[["accuracy", GAP]].to_dataframe()
        peer_results = pd.read_csv(folder / "peer").query("test == 'original' and rate > 0")

    print(f"{len(our_results)} cells and {options.seeds} baselines on {options.jobs} cores")
    print("| | seconds | largest worker, MB | mean accuracy | mean parity gap |")
    for name, usage, results in (("fairmiss", ours, our_results), ("peer", peer, peer_results)):
        means = f"{results['accuracy'].mean():.3f} | {results[GAP].mean():.3f}"
        print(f"| {name} | {usage.seconds:.1f} | {usage.worker_megabytes:.0f} | {means} |")
    print(f"ratio: {peer.seconds / ours.seconds:.1f}x")
