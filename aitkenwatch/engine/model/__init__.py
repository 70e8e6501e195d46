"""From curves to predictions."""
