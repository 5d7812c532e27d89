"""Explanations, maps and reports."""
