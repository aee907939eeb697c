"""What a model would lose in a narrower number format."""
