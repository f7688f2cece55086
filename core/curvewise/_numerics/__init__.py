"""Solvers, noise models, intervals and row compression."""
