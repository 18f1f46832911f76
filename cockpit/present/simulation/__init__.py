"""Shows a simulation as sentences, a chart, a page and JSON."""
