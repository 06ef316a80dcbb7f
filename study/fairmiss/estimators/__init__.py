"""What the imputers, models, mitigators and ensembles share, beyond scikit-learn's own conventions."""
