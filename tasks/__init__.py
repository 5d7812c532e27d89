"""Prefect tasks. Each loads, calls one science function, and stores."""
