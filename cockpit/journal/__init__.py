"""The ordered stream of events and its fold into a Snapshot."""
