"""What each operation key asks and does."""
