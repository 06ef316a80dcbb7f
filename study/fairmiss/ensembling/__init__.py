"""Classifiers made of several others, to each of which a row's group follows it."""
