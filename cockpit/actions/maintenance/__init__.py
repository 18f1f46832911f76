"""Empties nodes and brings them back: the evictor, and the run, gates and ledger of a window."""
