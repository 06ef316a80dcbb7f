"""Adversarial debiasing: the estimator, its compiled engine and the reference engine."""
