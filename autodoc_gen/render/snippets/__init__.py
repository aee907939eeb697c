"""Programs that call a model, with its real names, types and shapes."""
