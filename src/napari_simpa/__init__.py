"""Bayesian single-molecule localisation microscopy."""
