"""Spotters: functions from `Motion` to `Events`."""
