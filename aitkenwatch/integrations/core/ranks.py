"""The processes of one job. The first decides for all of them, since no two see the same files, losses or clock."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Message = list[int]


@dataclass(frozen=True, kw_only=True)
class Ranks:
    is_first: bool = True
    broadcast: Callable[[Message], Message] | None = None
    """Gives every rank the first one's message. None in a job of one process."""


ALONE = Ranks()


def by_object_list(broadcast_object_list: Callable[[list[Any]], object]) -> Callable[[Message], Message]:
    """For a function like PyTorch's, which fills a list in place."""

    def broadcast(message: Message) -> Message:
        box = [message]
        broadcast_object_list(box)
        return box[0]

    return broadcast


def _jax_broadcast(message: Message) -> Message:
    from jax.experimental.multihost_utils import broadcast_one_to_all

    return [int(number) for number in broadcast_one_to_all(np.array(message, dtype=np.int32))]


def running_ranks() -> Ranks:
    """Those of PyTorch's or JAX's process group. A framework that the job has not imported has none."""
    torch = sys.modules.get("torch.distributed")
    if torch and torch.is_available() and torch.is_initialized() and torch.get_world_size() > 1:
        broadcast = by_object_list(lambda box: torch.broadcast_object_list(box, src=0))
        return Ranks(is_first=torch.get_rank() == 0, broadcast=broadcast)
    jax = sys.modules.get("jax")
    if jax and jax.distributed.is_initialized() and jax.process_count() > 1:
        return Ranks(is_first=jax.process_index() == 0, broadcast=_jax_broadcast)
    return ALONE
