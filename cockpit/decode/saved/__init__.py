"""Reads Kubernetes objects from files, and keeps only the fields that are on an allow-list."""
