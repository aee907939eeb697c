"""What the user asked for, validated: typed values, options, settings, sidecars and budgets."""
