"""Extended chains and amorphous cells in three dimensions."""
