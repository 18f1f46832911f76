"""These modules hold the dialogs that the table of operations names."""
