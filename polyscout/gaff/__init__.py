"""GAFF2 on RDKit: atom types, parameters and the terms of a whole molecule."""
