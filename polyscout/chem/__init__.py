"""Structures as periodic graphs, and their identity."""
