"""A terminal UI for Kubernetes scaling and rollouts. The only public Python name is `__version__`."""

__version__ = "0.1.0"
