"""From one model and its options to a report."""
