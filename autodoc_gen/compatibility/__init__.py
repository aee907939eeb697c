"""Which runtimes run a model, by tables of their operators, types, opsets and limits."""
