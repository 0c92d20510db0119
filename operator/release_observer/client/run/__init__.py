"""`relobs run`: a deploy command behind a proxy that records what it writes."""
