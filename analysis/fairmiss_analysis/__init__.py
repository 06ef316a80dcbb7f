"""Statistics and reports from a fairmiss cube. The cube is all that this package needs."""

from fairmiss_analysis.auditing import false_passes, mismeasurement
from fairmiss_analysis.bending import bends
from fairmiss_analysis.comparing import contrasts, ranking, tradeoff
from fairmiss_analysis.cubes import METRICS, CubeError, open_cube
from fairmiss_analysis.formulas import regress
from fairmiss_analysis.groups import group_rates, imputation_errors, level_rates
from fairmiss_analysis.paired import costs, means, seed_intervals
from fairmiss_analysis.plots.choices import plot_audit, plot_tradeoff
from fairmiss_analysis.plots.responses import plot_curves, plot_effects, plot_heatmap
from fairmiss_analysis.plots.spreads import plot_groups, plot_seeds
from fairmiss_analysis.regression import effects
from fairmiss_analysis.reporting.kinds import print_summary, report
from fairmiss_analysis.reporting.style import paper_style
from fairmiss_analysis.simulation import performance, seeds_needed
from fairmiss_analysis.thresholds import crossings
from fairmiss_analysis.variation import variance_shares

__all__ = [
    "METRICS",
    "CubeError",
    "bends",
    "contrasts",
    "costs",
    "crossings",
    "effects",
    "false_passes",
    "group_rates",
    "imputation_errors",
    "level_rates",
    "means",
    "mismeasurement",
    "open_cube",
    "paper_style",
    "performance",
    "plot_audit",
    "plot_curves",
    "plot_effects",
    "plot_groups",
    "plot_heatmap",
    "plot_seeds",
    "plot_tradeoff",
    "print_summary",
    "ranking",
    "regress",
    "report",
    "seed_intervals",
    "seeds_needed",
    "tradeoff",
    "variance_shares",
]
