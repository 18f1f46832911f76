"""Reads a cluster from the API server or from files, and a trace from a file or from Prometheus."""
