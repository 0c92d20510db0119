"""Making a release's records from the API server's responses."""
