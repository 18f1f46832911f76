"""Judges the changes that other tools make: where each workload stands, and what the whole has cost."""
