"""Keeping the data: backups, checks and pruning."""
