"""Defines frozen, slim records of what the cluster holds."""
