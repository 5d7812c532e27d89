"""The workspace: immutable Parquet parts under DuckDB, saved models and MLflow tracking."""
