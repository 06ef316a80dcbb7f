"""Statistics and reports from a fairmiss cube. The cube is all that this package needs."""

from fairmiss_analysis.cubes import METRICS, CubeError, open_cube
from fairmiss_analysis.paired import costs, means
from fairmiss_analysis.regression import effects
from fairmiss_analysis.reporting.kinds import print_summary, report

__all__ = ["METRICS", "CubeError", "costs", "effects", "means", "open_cube", "print_summary", "report"]
