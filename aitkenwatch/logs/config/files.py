"""Chooses a config's parser by its name."""

import json
import os

from aitkenwatch.logs.config.trees import TooLargeError, settings_of
from aitkenwatch.logs.model.config import Setting
from aitkenwatch.logs.model.problems import LogError, Problem, ProblemKind

MAX_CONFIG_CHARACTERS = 1 << 19
"""Tuned: several times the largest real configs, which list a thousand class names."""
_LANGUAGES = {".json": "JSON", ".toml": "TOML", ".py": "Python"}


def _tree_of(language: str, text: str) -> object:
    """Parsers are imported when first needed, so that a run with no such config does not wait for them."""
    if language == "JSON":
        return json.loads(text)
    if language == "TOML":
        import tomllib

        return tomllib.loads(text)
    if language == "Python":
        from aitkenwatch.logs.config.python_tree import python_tree

        return python_tree(text)
    from aitkenwatch.logs.config.yaml_tree import yaml_tree

    return yaml_tree(text)


def settings_in(file_name: str, text: str) -> list[Setting]:
    """Raises LogError for a config that is malformed or too large. A parser's own words may quote a secret."""
    language = _LANGUAGES.get(os.path.splitext(file_name)[1].lower(), "YAML")
    try:
        if len(text) > MAX_CONFIG_CHARACTERS:
            raise TooLargeError
        return settings_of(_tree_of(language, text))
    except (TooLargeError, RecursionError, MemoryError):
        # The standard parsers raise the last two for deep nesting.
        raise LogError(Problem.of(ProblemKind.CONFIG_TOO_LARGE, file=file_name)) from None
    except (ValueError, SyntaxError):
        raise LogError(Problem.of(ProblemKind.BAD_CONFIG, file=file_name, language=language)) from None
