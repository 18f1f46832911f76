"""Bundled manifests and scenarios, read through importlib.resources."""
