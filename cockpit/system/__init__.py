"""What the layers above need from Python and the operating system: tasks, files and the debug log."""
