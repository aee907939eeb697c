"""Safe writes and child processes."""
