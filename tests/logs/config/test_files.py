"""What config files say about a run, in each language that they are written in."""

import json
import random

import pytest
import yaml

from aitkenwatch.logs import LogError
from aitkenwatch.logs.config.files import MAX_CONFIG_CHARACTERS, settings_in
from aitkenwatch.logs.model.facts import Facts
from tests.logs.writers import facts_of_file, notes, table

NOTHING = Facts()
LENGTHS = [
    (".yaml", "trainer:\n  max_steps: 500  # was 900\n# max_steps: 7\n", Facts(steps=500)),
    (".yaml", "lr: 0.1  # epochs: 30 worked well\nnotes: 'try max_steps: 9'", NOTHING),
    (".yaml", "max_steps:\n  value: 1e5\nwarmup_steps:\n  value: 100\n", Facts(steps=100_000, warm_up_steps=100)),
    (".yaml", "max_steps: 500\nscheduler:\n  total_iters: 10\n", Facts(steps=500)),
    (".yaml", "scheduler:\n  total_iters: 10\n  max_epochs: 20\n", NOTHING),
    (".yaml", "env:\n  max_steps: 200\n", NOTHING),
    (".yaml", "env: {max_steps: 200}\ntrain: {max_steps: 9000}", Facts(steps=9000)),
    (".yaml", "probe: {epochs: 5}\nmodel: {num_epochs: 7}\nepochs: 90", Facts(epochs=90)),
    (".yaml", "teacher:\n  training: {epochs: 5, num_train_epochs: 5}", NOTHING),
    (".yaml", "model:\n  num_training_steps: 800", Facts(steps=800)),
    (".yaml", "notify:\n  finished: true\nfinished: true\nlast_step: 5", NOTHING),
    (".yaml", "stage1:\n  epochs: 10\nstage2:\n  epochs: 20\n", NOTHING),
    (".yaml", "stages:\n- epochs: 10\n- epochs: 10\n", NOTHING),
    (".yaml", "pretrain: {epochs: 100}\ntrain: {max_steps: 50}", NOTHING),
    (".yaml", "max_steps: ${total}\nepochs:\nseed: 3", NOTHING),
    (".yaml", "max_steps: ${total}\nepochs: 3", NOTHING),
    (".yaml", "total: 700\nlength: ${total}\ntrainer:\n  max_steps: ${length}", Facts(steps=700)),
    (".yaml", "max_steps: ${epochs}\nepochs: ${max_steps}", NOTHING),
    (".yaml", "max_steps: 100k", NOTHING),
    (".yaml", "max_steps: -1\nmax_epochs: .inf", NOTHING),
    (".yaml", "max_steps: null\nmax_epochs: '30'", Facts(epochs=30)),
    (".yaml", "SOLVER:\n  MAX_ITER: 90000", Facts(steps=90_000)),
    (".yaml", "steps: 1000\ndiffusion: {num_steps: 1000}", NOTHING),
    (".yaml", "base: &base {epochs: 9, lr: 1}\ntrain:\n  <<: *base\n  epochs: 5", Facts(epochs=5)),
    (".yaml", "base: &base {epochs: 9}\ntrain: *base", Facts(epochs=9)),
    (".yaml", "!!python/object:argparse.Namespace\nepochs: 9\nsize: !!python/tuple [1, 2]", Facts(epochs=9)),
    (".yaml", "cfg: !!python/object/new:easydict.EasyDict\n  dictitems: {epochs: 9}", Facts(epochs=9)),
    (".yaml", "&top\nepochs: 9\nparent: *top\nother: !Ref name\n? [a]\n: b", Facts(epochs=9)),
    # Reinforcement learning, where these keys bound an episode or a pass over one rollout.
    (".yaml", "max_steps: 200\nnum_episodes: 5000", NOTHING),
    (".yaml", "env: CartPole-v1\nmax_steps: 200", NOTHING),
    (".yaml", "n_timesteps: !!float 1e6\nn_steps: 2048\nn_epochs: 10", Facts(steps=1e6)),
    (".json", '{"_total_timesteps": 50000, "n_epochs": 10, "max_steps": 200}', Facts(steps=50_000)),
    (".json", '{"n_epochs": 10, "gae_lambda": 0.95}', NOTHING),
    (".json", '{"maxSteps": 40, "lr": NaN, "trainer.max-steps": 40}', Facts(steps=40)),
    (".json", '{"train_loop_config": {"num_epochs": 4}}', Facts(epochs=4)),
    (".json", '{"max_steps": true, "epochs": 1' + "0" * 400 + "}", NOTHING),
    (".json", "[40]", NOTHING),
    (".toml", '[train]\nmax_iters = 600_000\nscheduler = "CosineAnnealingLR"', Facts(steps=6e5, schedule="cosine")),
    (".toml", "[eval]\nmax_steps = 50 # short\n[training]\nsteps = 1000", Facts(steps=1000)),
    (".py", "max_iters = 500 * 4", NOTHING),
    (".py", "max_iters = 500\nmax_iters = 600  # longer\n'''\nepochs = 3\n'''", Facts(steps=600)),
    (".py", "max_iters = 500\nif DEBUG:\n    max_iters = 5", NOTHING),
    (".py", "max_iters = 500\nmax_iters *= 2", NOTHING),
    (".py", "N = 12\nrunner = dict(type='EpochBasedRunner', max_epochs=N)", Facts(epochs=12)),
    (".py", "class Config:\n    epochs: int = 30\nclass EnvConfig:\n    max_steps = 9", Facts(epochs=30)),
    (".py", "cfg = make()\ncfg.train.epochs = 30\ncfg['train']['epochs'] = 40\npath = '\\d'", Facts(epochs=40)),
    (".py", "config = {'epochs': 30, **more}\nconfig.update(epochs=35)", Facts(epochs=35)),
    (".py", "def helper(epochs=3):\n    max_steps = 7", NOTHING),
]
SCHEDULES = [
    ('{"scheduler": " cosine "}', "cosine"),
    ("scheduler: cosine_with_restarts", "restarts"),
    ("model:\n  scheduler:\n    _target_: torch.optim.lr_scheduler.CosineAnnealingWarmRestarts", "restarts"),
    ("lr_scheduler: {class_path: torch.optim.lr_scheduler.CyclicLR}", "restarts"),
    ("lr_scheduler: OneCycleLR", "one-cycle"),
    ("scheduler: {name: one_cycle}", "one-cycle"),
    ("scheduler: {type: ReduceLROnPlateau, monitor: val_loss}", "plateau"),
    ("lr_config: {policy: step}", "step"),
    ("epochs: 100\nscheduler: {name: CosineAnnealingLR, T_max: 10}", "restarts"),
    ("epochs: 100\nscheduler: {name: CosineAnnealingLR, T_max: 95}", "cosine"),
    ("param_scheduler:\n- type: LinearLR\n- type: CosineAnnealingLR", "cosine"),
    ("param_scheduler:\n- type: ConstantLR", None),
    ("diffusion: {scheduler: linear}\nnoise_scheduler: {name: cosine}", None),
    ("train_iters: 1000\nlr_decay_style: cosine\nlr_decay_iters: 400", None),
    ("scheduler: cosine\nlr_schedule: step", None),
]
SELECTIONS = [
    ("callbacks:\n  model_checkpoint: {monitor: val/acc, mode: max}", ("val/acc", "max")),
    ("checkpoint: {monitor: f1, mode: max}\nearly_stopping: {monitor: val_loss, mode: min}", ("f1", "max")),
    ("callbacks:\n- class_path: pl.ModelCheckpoint\n  init_args: {monitor: wer, mode: min}", ("wer", "min")),
    ("callbacks:\n- class_name: EarlyStopping\n  config: {monitor: val_auc, mode: auto}", ("val_auc", None)),
    ("checkpoints:\n- {monitor: step, mode: max}\n- {monitor: fid, mode: min}", ("fid", "min")),
    ("checkpoints:\n- {monitor: acc, mode: max}\n- {monitor: fid, mode: min}", (None, None)),
    ("trainer: {monitor: max val_accuracy}", ("val_accuracy", "max")),
    ("monitor: val_dice\nmode: train", ("val_dice", None)),
    ("scheduler: {monitor: val_loss, mode: min}", (None, None)),
    ("monitor: true\nmodel_checkpoint: {monitor: null, mode: min}", (None, None)),
]


def configs_named(suffix):
    texts = [text for its_suffix, text, _ in LENGTHS if its_suffix == suffix]
    return texts + [text for text, _ in SCHEDULES + SELECTIONS if suffix == ".yaml"]


@pytest.mark.parametrize(("suffix", "text", "facts"), LENGTHS)
def test_the_length_of_training(suffix, text, facts):
    assert facts_of_file(f"config{suffix}", text) == facts


@pytest.mark.parametrize(("text", "schedule"), SCHEDULES)
def test_the_schedule(text, schedule):
    assert facts_of_file("config.yaml", text).schedule == schedule


@pytest.mark.parametrize(("text", "selection"), SELECTIONS)
def test_what_checkpoints_are_selected_by(text, selection):
    facts = facts_of_file("config.yaml", text)
    assert (facts.selected_by, facts.selected_mode) == selection


def test_a_mode_is_never_left_with_another_metric():
    facts = Facts(selected_by="acc", selected_mode="max").overlaid(Facts(selected_by="wer"))
    assert (facts.selected_by, facts.selected_mode) == ("wer", None)


def nested_aliases(level):
    return "epochs: 9\na0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {level.format(n)}\n" for n in range(25))


TOO_MUCH = {
    "aliases": ("a.yaml", nested_aliases("[*a{0}, *a{0}, *a{0}, *a{0}]")),
    "merges": ("a.yaml", "a: &a {" + ",".join(f"k{n}: 1" for n in range(9000)) + "}\nb:\n" + "- <<: *a\n" * 9000),
    "deep YAML": ("a.yaml", "epochs: 9\na:\n" + "- " * 200_000),
    "deep JSON": ("a.json", "[" * 200_000),
    "deep TOML": ("a.toml", "a = " + "[" * 200_000),
    "deep Python": ("a.py", "a = " + "-" * 200_000 + "1"),
    "Python that holds itself": ("a.py", "a = dict(epochs=9)\na.b = a"),
    "a long file": ("a.yaml", "epochs: 9\n" + "#" * MAX_CONFIG_CHARACTERS),
}


@pytest.mark.parametrize(("name", "text"), TOO_MUCH.values(), ids=TOO_MUCH)
def test_a_config_past_a_limit_is_refused(name, text):
    with pytest.raises(LogError, match="too large or too deeply nested"):
        settings_in(name, text)


@pytest.mark.parametrize(
    ("name", "text", "language"),
    [
        ("config.yml", "max_steps: 90\n  token: [", "YAML"),
        ("config.json", '{"max_steps": 90, "token"', "JSON"),
        ("config.toml", "max_steps = 90\ntoken", "TOML"),
        ("config.py", "max_steps = 90\ntoken = (", "Python"),
    ],
)
def test_a_malformed_config_gives_no_plan_and_says_so(runs, name, text, language):
    run = runs({"a/log.csv": table(range(9)), f"a/{name}": text})["a"]
    assert (run.total_steps, notes(run)) == (None, (f"{name} is not valid {language}, so no plan is taken from it",))


def test_a_config_is_never_run(tmp_path):
    mark = tmp_path / "ran"
    assert facts_of_file("a.py", f"open({str(mark)!r}, 'w')\nepochs = 9").epochs == 9
    assert facts_of_file("a.yaml", f"a: !!python/object/apply:os.mkdir ['{mark}']\nepochs: 9").epochs == 9
    assert not mark.exists()


def random_tree(rng, depth):
    if depth == 0 or rng.random() < 0.3:
        return rng.choice([rng.randrange(-5, 500), rng.random(), "cosine", "a: b # c", True])
    if rng.random() < 0.3:
        return [random_tree(rng, depth - 1) for _ in range(2)]
    return {key: random_tree(rng, depth - 1) for key in rng.sample(["train", "epochs", "lr", "env", "name"], 3)}


@pytest.mark.parametrize("seed", range(20))
def test_each_language_gives_the_same_settings(seed):
    def read(name, text):
        return {(it.section, it.key): (it.number, it.text, it.flag) for it in settings_in(name, text)}

    tree = random_tree(random.Random(seed), depth=4)
    from_json = read("a.json", json.dumps({"config": tree}))
    assert from_json
    assert read("a.yaml", yaml.safe_dump({"config": tree})) == read("a.py", f"config = {tree!r}") == from_json
