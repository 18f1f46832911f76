"""Makes the cockpit's sentences as plain text. No code reads one back."""
