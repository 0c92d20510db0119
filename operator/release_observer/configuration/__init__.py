"""Pure: whether a changed ConfigMap or Secret has reached the containers that use it."""
