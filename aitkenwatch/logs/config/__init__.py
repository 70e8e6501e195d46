"""What configs say about a run. They are parsed as data, and never run.

`files`, `yaml_tree`, `python_tree` and `trees` turn a file into a `Config`, and `printed` does so for console text.
`lengths`, `schedules` and `selection` read the usual keys, in the sections that `sections` allows.
"""

from aitkenwatch.logs.config.lengths import length_in
from aitkenwatch.logs.config.schedules import schedule_in, warm_up_epochs_in, warm_up_steps_in
from aitkenwatch.logs.config.selection import selection_in
from aitkenwatch.logs.model.config import Config
from aitkenwatch.logs.model.facts import Facts


def usual_facts(config: Config) -> Facts:
    """What the keys mean where no framework gives them a meaning of its own."""
    length = length_in(config)
    selected_by, selected_mode = selection_in(config)
    return Facts(
        steps=length.steps,
        epochs=length.epochs,
        ends_at=length.ends_at,
        schedule=schedule_in(config, length),
        warm_up_steps=warm_up_steps_in(config, length),
        warm_up_epochs=warm_up_epochs_in(config),
        selected_by=selected_by,
        selected_mode=selected_mode,
        config=config,
    )
