"""The built-in cluster: a real Kubernetes control plane with nodes of our own. See docs/lab.md."""
