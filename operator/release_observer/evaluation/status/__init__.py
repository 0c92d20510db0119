"""A verdict and its facts, as the status that is stored."""
