"""A lab can be a copy of a saved cluster. It holds the same objects, with stand-ins for nodes and Pods."""
