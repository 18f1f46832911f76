"""Decodes Kubernetes JSON into records, with the defaults that the API server would fill in."""
