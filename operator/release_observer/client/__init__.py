"""What the commands do, with no printing."""
