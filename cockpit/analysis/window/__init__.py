"""A maintenance window: its plan, and what a running one may do next."""
