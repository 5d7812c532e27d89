"""The built-in gene libraries."""
