"""Batched signal processing that all methods share."""
