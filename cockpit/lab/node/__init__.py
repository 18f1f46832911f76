"""The lab's nodes do what a kubelet and a container runtime would do."""
