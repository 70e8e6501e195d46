"""What configs say about a run."""

import pytest

from aitkenwatch.logs.frameworks import facts_in
from aitkenwatch.logs.model.facts import Facts


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("trainer:\n  max_steps: 500  # was 900\n# max_steps: 7\n", Facts(steps=500)),
        (
            '{"max_steps": -1, "num_train_epochs": 3.0, "lr_scheduler_type": "linear"}',
            Facts(epochs=3, schedule="linear"),
        ),
        ('[train]\nmax_iters = 600_000\nscheduler = "CosineAnnealingLR"', Facts(steps=600_000, schedule="cosine")),
        ("max_steps:\n  value: 1e5\nwarmup_steps:\n  value: 100\n", Facts(steps=100_000, warm_up_steps=100)),
        ("train.py --max-steps 500 --warmup-epochs 5", Facts(steps=500, warm_up_epochs=5)),
        ("  train_iters ........ 500\n  lr_decay_style ..... WSD", Facts(steps=500, schedule="wsd")),
        ("max_steps: 500\nscheduler:\n  total_iters: 10\n", Facts(steps=500)),
        ('{"scheduler": " cosine "}', Facts(schedule="cosine")),
        ("scheduler: cosine_with_restarts", Facts()),
        ("stage1:\n  epochs: 10\nstage2:\n  epochs: 20\n", Facts()),
        ("max_iters = 500 * 4", Facts()),
        ("max_steps: ${total}\nepochs:\nseed: 3", Facts()),
        ("max_steps: 100k", Facts()),
        ("max_steps: 100,000", Facts(steps=100_000)),
        ("dict(max_iters=100,seed=1)", Facts(steps=100)),
        ("epochs: 100\ntime: 2.5\ncos_lr: true", Facts(schedule="cosine")),
    ],
)
def test_what_a_config_says(text, facts):
    assert facts_in(text) == facts
