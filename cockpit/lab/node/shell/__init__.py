"""Interprets a small part of the shell language for the lab's containers. It starts no program."""
