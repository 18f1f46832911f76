"""The facade that the UI and the commands are handed."""
