"""Turns the changes of a whole cluster into a `Watch`, for `cockpit watch` and for the overview."""
