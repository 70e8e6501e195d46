"""Snapshots as words, tables, charts and JSON, shared by the terminal UI and the reports."""
