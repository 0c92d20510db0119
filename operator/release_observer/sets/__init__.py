"""Pure: a release as a whole. `members` says what belongs to it, and `verdict` how it went."""
