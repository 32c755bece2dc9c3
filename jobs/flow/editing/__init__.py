"""Edits to a workflow. Each takes the document and gives a new one, sharing what is unchanged."""
