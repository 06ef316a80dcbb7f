"""A quick, seeded run of the simulation in benchmarks/intervals.py."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

simulation = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "intervals.py")))


@pytest.mark.parametrize(("seeds", "failed"), [(5, 0.1), (10, 0.0), (100, 0.1)])
def test_95_percent_intervals_cover_93_to_98(seeds, failed):
    coverage = simulation.coverages(simulation.simulate(800, seeds, failed))
    assert coverage[~coverage.between(0.93, 0.98)].to_dict() == {}


def test_over_fresh_datasets_only_population_inference_keeps_false_alarms_rare():
    alarms = simulation.false_alarms(datasets=25, seeds=[20], rows=200)["20 seeds"]
    assert alarms.filter(like="`population`").mean() <= 0.05
    assert alarms.filter(like="`dataset`").mean() > 0.15
