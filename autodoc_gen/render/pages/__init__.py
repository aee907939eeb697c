"""The pages of a site, and the cards that are shared as files."""
