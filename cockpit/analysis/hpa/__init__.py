"""The HorizontalPodAutoscaler's algorithm, with its working."""
