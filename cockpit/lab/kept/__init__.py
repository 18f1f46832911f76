"""Keeps a lab's objects from one run to the next, as the JSON that the API server gives and takes."""
