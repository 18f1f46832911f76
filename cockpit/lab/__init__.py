"""The lab is the built-in cluster: a real control plane with nodes of our own. See docs/lab.md."""
