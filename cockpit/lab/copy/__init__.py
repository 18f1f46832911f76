"""The lab as a copy of a saved cluster: its objects, and stand-ins for its nodes and Pods."""
