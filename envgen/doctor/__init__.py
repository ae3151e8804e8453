"""Will it run here? The machine against the tables in envgen/data/, by the packages and versions in a profile."""
