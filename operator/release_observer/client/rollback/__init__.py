"""`relobs rollback`: putting earlier Pod templates back."""
