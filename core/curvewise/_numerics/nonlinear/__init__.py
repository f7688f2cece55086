"""Nonlinear least squares: from a function and what is known of its parameters to a curve with its intervals."""
