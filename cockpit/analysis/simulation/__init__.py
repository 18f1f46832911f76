"""Runs the HPA model over a load trace."""
