"""Molecular dynamics with LAMMPS: building systems, running protocols, analysing them."""
