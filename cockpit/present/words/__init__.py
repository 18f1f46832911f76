"""The sentences, as plain text. Nothing reads one back."""
