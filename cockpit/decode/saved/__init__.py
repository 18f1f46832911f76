"""Kubernetes objects in files: reading them, and keeping only the fields on an allow-list."""
