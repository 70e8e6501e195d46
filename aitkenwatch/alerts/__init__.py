"""From snapshots to events, and from events to commands, stop files, notifications and metrics."""
