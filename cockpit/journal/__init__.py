"""Keeps the ordered stream of events, and folds it into Snapshots."""
