"""Scoring events against labels."""
