"""The Textual app. It draws Snapshots and asks the engine to act."""
