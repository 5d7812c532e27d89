"""Learning from the models of other properties."""
