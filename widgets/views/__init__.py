"""What each pane says, as Rich text. Free of Textual, so that commands print the same."""
