"""What the settings that a job prints say about it."""

import pytest

from aitkenwatch.logs.model.facts import Facts
from tests.logs.writers import facts_printed

NOTHING = Facts()
PRINTED = [
    ("train.py --max-steps 500 --warmup-epochs 5", Facts(steps=500, warm_up_epochs=5)),
    ("train.py --resume --epochs=5 --eval.max_steps 7", Facts(epochs=5)),
    ("train.py env.max_steps=7 trainer.max_epochs=5", Facts(epochs=5)),
    ("  train_iters ........ 500\n  lr_decay_style ..... WSD", Facts(steps=500, schedule="wsd")),
    ("max_iters = 500 * 4", NOTHING),
    ("max_iters = 500 # or epochs = 3\n# max_iters = 7", Facts(steps=500)),
    ("max_steps: 100k", NOTHING),
    ("max_steps: 100,000", Facts(steps=100_000)),
    ("dict(max_iters=100,seed=1)", Facts(steps=100)),
    ("Number of epochs: 30\nNumber of warmup epochs: 5\nstart epoch: 1", Facts(epochs=30, warm_up_epochs=5)),
    ("Remaining epochs: 3\npatience epochs = 4\neval max_steps: 9\nenv: max_steps: 200", NOTHING),
    ("model=resnet epochs=30 lr=0.1", Facts(epochs=30)),
    ("model: resnet, optimizer: adam epochs: 30", Facts(epochs=30)),
    ("Training with epochs=30", Facts(epochs=30)),
    ("INFO:my_module:epochs: 30", Facts(epochs=30)),
    ("[2025-01-31 14:00:00][train][INFO] - Epochs: 30", Facts(epochs=30)),
    ("INFO:my_module:Namespace(sizes=[1, 2], name='a (b', epochs=30)", Facts(epochs=30)),
    ("Config: {'env': {'max_steps': 200}, 'train': {'epochs': 30}}", Facts(epochs=30)),
    ("Hyperparameters: {'lr': 0.1, 'epochs': 30}", Facts(epochs=30)),
    ("{'env': {'id': 1,\n         'max_steps': 200},\n 'epochs': 30}", Facts(epochs=30)),
    ('{\n  "env": {\n    "max_steps": 200\n  },\n  "epochs": 30\n}', Facts(epochs=30)),
    ("Config(env=EnvConfig(max_steps=200), epochs=30)\nEvalConfig(max_steps=9)", Facts(epochs=30)),
    ("[INFO] - env:\n  name: a\n  max_steps: 200\ntrainer:\n  max_epochs: 30", Facts(epochs=30)),
    ("stages:\n- epochs: 10\n- epochs: 20", NOTHING),
    ("Running with these options:\n  epochs: 30", Facts(epochs=30)),
    ("Evaluation settings:\n  max_steps: 30", NOTHING),
    (
        "CONFIG\n├── env\n│   └── max_steps: 200\n└── trainer\n    └── min_epochs: 1\n        max_epochs: 30",
        Facts(epochs=30),
    ),
    ("calling load(from here\nepochs: 30", Facts(epochs=30)),
    ("notify: finished: true\nfinished: true", NOTHING),
    ("[INFO] [config.py:9:print]   data_efficiency_config ... {'data_sampling': {'num_epochs': 1000}}", NOTHING),
    ('[INFO] json = {\n  "scheduler": {\n    "params": {\n      "total_steps": 9\n    }\n  }\n}', NOTHING),
    ("param_scheduler = [\n    dict(type='LinearLR'),\n    dict(type='MultiStepLR'),\n]", Facts(schedule="step")),
]


@pytest.mark.parametrize(("text", "facts"), PRINTED)
def test_what_a_printed_config_says(text, facts):
    assert facts_printed(text) == facts
