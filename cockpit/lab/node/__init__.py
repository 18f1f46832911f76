"""The node side of the lab: what a kubelet and a container runtime would do."""
