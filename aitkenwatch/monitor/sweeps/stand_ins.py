"""A sweep's params as they are shown: what could be a secret is `#1`, `#2` and so on, in the order of the runs."""

from collections.abc import Mapping, Sequence

from aitkenwatch.logs.params import Param
from aitkenwatch.logs.params.kinds import words_in
from aitkenwatch.logs.params.secrets import is_recognised, may_be_secret, secrets_in
from aitkenwatch.monitor.sweeps.entry import Identity


def _with_stand_ins(key: str, column: Sequence[Param | None]) -> list[Param | None]:
    """All of a column or none of it, since a value that looks harmless is still of one kind with the rest."""
    if not any(param and may_be_secret(key, param.value) for param in column):
        return list(column)
    stand_ins: dict[object, str] = {}
    shown: list[Param | None] = []
    for param in column:
        if param and param.value is not None:
            shown.append(param._replace(value=stand_ins.setdefault(param.value, f"#{len(stand_ins) + 1}")))
        else:
            shown.append(param)
    return shown


def without_secrets(
    columns: Mapping[str, Sequence[Param | None]], identities: Sequence[Identity]
) -> dict[str, list[Param | None]]:
    """Values that differ still differ. A piece of a secret in a name may have been read as a key, and is left out."""
    names = (name for identity in identities for name in (identity.location, *identity.config.labels))
    secret_words = {word for name in names for secret in secrets_in(name) for word in words_in(secret)}
    return {
        key: _with_stand_ins(key, column)
        for key, column in columns.items()
        if is_recognised(key) or secret_words.isdisjoint(words_in(key))
    }
