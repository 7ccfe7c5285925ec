"""Tells others of failed runs and of changed schemas and mappings, from a thread beside the projector."""
