"""However a file's bytes arrive, they give the same series."""

import random

import pytest

from aitkenwatch.logs.formats import lines
from aitkenwatch.logs.formats.tensorboard import event_file
from aitkenwatch.logs.model import points
from tests.logs.formats.test_tables import SAME_AS_CLEAN
from tests.logs.frameworks.test_real_writers import FIXTURES
from tests.logs.writers import FORMATS, contents, poll, watch, write

RESUMED = [*range(1, 500), *range(400, 700)]
SAMPLES = {name: writer(RESUMED) for name, writer in FORMATS.items()}
SAMPLES |= {f"{name}.csv": SAME_AS_CLEAN[name].encode() for name in ("a byte-order mark", "text with line breaks")}
SAMPLES |= {
    str(path.relative_to(FIXTURES)): path.read_bytes()
    for path in sorted(FIXTURES.glob("*/**/*"))
    if path.suffix in (".out", ".log", ".wandb", ".csv") or (path.parent.name == "media" and path.is_file())
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", SAMPLES)
def test_any_chunking_gives_the_same_series(tmp_path, monkeypatch, name, seed):
    rng, data, path = random.Random(f"{name}{seed}"), SAMPLES[name], tmp_path / name
    whole = contents(watch(write(path, data).parents[name.count("/")], once=True))
    assert whole[0]
    for module, constant in ((lines, "BATCH_BYTES"), (event_file, "EVENT_BATCH_BYTES")):
        monkeypatch.setattr(module, constant, rng.choice([5000, 1 << 20]))
    monkeypatch.setattr(points, "_WORTH_MERGING", 1 + 50 * seed)
    write(path, b"")
    live, start = watch(tmp_path), 0
    for end in sorted({rng.randrange(8), *rng.sample(range(len(data)), rng.choice([2, 30])), len(data)}):
        # A file that has come to rest has its unterminated line counted, and one that is growing does not.
        write(path, data[start:end], "ab", age=100 if end == len(data) else rng.choice([-1, 100]))
        poll(live)
        start = end
    assert contents(live) == whole
