"""Descriptor sets: from canonical structures to numeric columns."""
