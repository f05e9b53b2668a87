"""The default spotter."""
