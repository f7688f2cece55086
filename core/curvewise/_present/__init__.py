"""Sentences, charts and the Report."""
