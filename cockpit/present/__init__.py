"""Turns results into Rich text, JSON, Markdown and HTML. Free of Textual, so panes and commands share it."""
