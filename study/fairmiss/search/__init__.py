"""The two-step search over mitigators and ensembles (Feffer et al. 2022)."""
