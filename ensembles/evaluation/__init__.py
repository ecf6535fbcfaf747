"""Measuring ensembles against labelled texts."""
