"""Fits, effects, checks, cross-validation and the verdict."""
