"""Reads and runs scenario files."""
