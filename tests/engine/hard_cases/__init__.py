"""Invented logs in shapes that real training produces, each with when it may and must be stopped."""

from tests.engine.hard_cases import healthy_tables, healthy_text, hopeless, kinds
from tests.engine.hard_cases.kit import CASES

__all__ = ["CASES", "healthy_tables", "healthy_text", "hopeless", "kinds"]
