"""What a run showed, as Markdown, JSON and HTML."""
