"""The one API that the screen, the commands and the scenarios call."""
