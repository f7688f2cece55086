"""The dashboard. It holds choices and layout; every number, sentence and chart comes from the layers above."""
