"""These modules read the command line, call the engine and print its answers."""
