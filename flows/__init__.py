"""Prefect flows, and the server that records them."""
