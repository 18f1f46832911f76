"""The Textual app draws Snapshots, and asks the engine to act."""
