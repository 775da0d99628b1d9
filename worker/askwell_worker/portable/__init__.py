"""A model as a folder that works without a server. docs/models.md describes the format."""
