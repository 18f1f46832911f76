"""Runs a maintenance window, and puts back what it changed."""
