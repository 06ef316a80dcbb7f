"""Scaled tables, findings and guidance from `ensembles.nc` alone."""

from fairmiss_analysis.ensembles.claims import findings
from fairmiss_analysis.ensembles.guiding import guidance
from fairmiss_analysis.ensembles.scaling import scaled, scaled_means

__all__ = ["findings", "guidance", "scaled", "scaled_means"]
