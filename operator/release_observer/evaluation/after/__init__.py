"""What follows a release's end: its replacement, and the watch after its success."""
