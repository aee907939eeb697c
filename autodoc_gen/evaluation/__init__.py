"""What needs samples or several models."""
