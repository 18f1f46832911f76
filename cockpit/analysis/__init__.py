"""Pure functions of the records. Time is always an argument."""
