"""The public functions. The package exports them; these modules are internal like the others."""
