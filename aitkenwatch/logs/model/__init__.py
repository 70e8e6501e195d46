"""What a run, a series and a file's points are, and what names mean."""
