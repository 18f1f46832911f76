"""Reads a load trace from CSV, as dashboards and spreadsheets export it."""
