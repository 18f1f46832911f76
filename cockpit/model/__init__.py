"""Frozen, slim records of what the cluster holds."""
