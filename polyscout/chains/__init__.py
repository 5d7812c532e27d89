"""Extended chains in three dimensions."""
