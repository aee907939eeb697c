"""The pieces that all output is made of: escaped text, tables, figures, colours and templates."""
