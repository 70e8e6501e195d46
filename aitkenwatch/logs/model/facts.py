"""What a log or a config says about a run as a whole."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Facts:
    steps: float | None = None
    """The planned number of steps."""
    epochs: float | None = None
    """The planned number of epochs."""
    last_step: float | None = None
    """The plan as the last step that will be logged, where `steps` is a count."""
    schedule: str | None = None
    """The shape of the learning rate."""
    finished: bool = False
    warm_up_steps: float | None = None
    warm_up_epochs: float | None = None

    def overlaid(self, other: "Facts") -> "Facts":
        """These facts, with whatever the other states in their place."""
        if other is NO_FACTS:
            return self
        if self is NO_FACTS:
            return other
        return Facts(**{name: value or getattr(self, name) for name, value in vars(other).items()})


NO_FACTS = Facts()
