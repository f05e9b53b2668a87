"""The HTML report, and its plots as functions for notebooks."""
