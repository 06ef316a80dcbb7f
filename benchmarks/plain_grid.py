"""Four imputers and two plain models on 20 numbers: `fairmiss run`, start-up and report included, beside the peer."""

import sys
import tempfile
from pathlib import Path

import pandas as pd
import xarray as xr

from bench import FAIRMISS, arguments, measure
from generated import generate, study_text
from peer_plain_grid import IMPUTERS, MECHANISMS, MODELS, RATES

GAP = "statistical_parity_difference"

if __name__ == "__main__":
    options = arguments(__doc__, rows=20_000, seeds=4, jobs=2)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        grid = {"mechanisms": MECHANISMS, "rates": RATES, "imputers": list(IMPUTERS), "models": list(MODELS)}
        generate("narrow", options.rows).to_csv(folder / "table.csv", index=False)
        study = folder / "study.toml"
        study.write_text(study_text("table.csv", "narrow", seeds=options.seeds, **grid))
        for turn in range(2):  # The first may also compile.
            ours = measure(*FAIRMISS, "run", study, "--out", folder / str(turn), "--jobs", options.jobs)
        peer_script = Path(__file__).with_name("peer_plain_grid.py")
        peer = measure(sys.executable, peer_script, folder / "table.csv", options.seeds, options.jobs, folder / "peer")
        our_results = xr.load_dataset(folder / "0" / "cube.nc").sel(test="amputed")[["accuracy", GAP]].to_dataframe()
        peer_results = pd.read_csv(folder / "peer").query("test == 'amputed' and rate > 0")

    print(f"{options.rows:,} rows, {len(our_results)} cells and their baselines on {options.jobs} cores\n")
    print("| | seconds | ratio | largest worker, MB | mean accuracy | mean parity gap |\n" + "|---" * 6 + "|")
    for name, usage, results in (("fairmiss", ours, our_results), ("peer", peer, peer_results)):
        means = f"{results['accuracy'].mean():.3f} | {results[GAP].mean():.3f}"
        speed = f"{usage.seconds:.1f} | {peer.seconds / usage.seconds:.1f}x"
        print(f"| {name} | {speed} | {usage.worker_megabytes:.0f} | {means} |")
