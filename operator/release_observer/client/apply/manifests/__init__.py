"""Reading manifests: bounded, and with the values that kubectl would read."""
