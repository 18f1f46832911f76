"""The built-in cluster: a real control plane with nodes of our own. See docs/reference/lab.md."""
