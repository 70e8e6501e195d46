"""The Textual app. It shows snapshots; reading and fitting happen on the feed's thread."""
