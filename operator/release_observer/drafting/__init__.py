"""Pure: the options and the body of a new record."""
