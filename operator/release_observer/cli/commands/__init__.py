"""One module for each command: its flags, and the calls that they lead to."""
