"""Reports what a run showed, as Markdown, JSON and HTML."""
