"""The parts of a running window's picture. `window_progress` shares the screen out among them."""
