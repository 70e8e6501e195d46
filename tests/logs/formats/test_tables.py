"""Tables as frameworks and people write them. Each is also read a line at a time."""

import math
import random

import pytest

from aitkenwatch.logs import load
from aitkenwatch.logs.formats import table
from tests.logs.writers import contents, points, read, watch, why_not, write

LOSS = {1: 3.5, 2: 2.5, 3: 2.25}
BOTH = {"loss": LOSS, "val_loss": {1: 4.5, 2: 3.5, 3: 3.25}}
CLEAN = "step,loss,val_loss\n1,3.5,4.5\n2,2.5,3.5\n3,2.25,3.25\n"
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
BODY = "".join(ROWS)


@pytest.fixture
def log(tmp_path):
    return lambda text, name="log.csv", **options: read(tmp_path / name, text, **options)


def cells(template):
    return "".join(",".join(map(template.format, line.split(","))) + "\n" for line in CLEAN.splitlines())


SAME_AS_CLEAN = {
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": cells('"{}"').replace(".", ","),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR twice, as Python's csv writes on Windows": CLEAN.replace("\n", "\r\r\n"),
    "a byte-order mark": "\ufeff" + CLEAN,
    "no last line break": CLEAN.rstrip(),
    "padding": cells("{:>23}"),
    "quotes": cells('"{}"'),
    "a separator at each end of line": CLEAN.replace("\n", ",\n"),
    "an index from pandas": "," + HEADER + "".join(f"{at},{row}" for at, row in enumerate(ROWS)),
    "Markdown": "| step | loss | val_loss |\n|---|---|---|\n"
    + "".join(f"|{r[:-1].replace(',', '|')}|\n" for r in ROWS),
    "a title": "Training loss, first try\n\n" + CLEAN,
    "a title from a spreadsheet": "Results,,\n,,\n" + CLEAN,
    "a hint for Excel": "sep=;\n" + CLEAN.replace(",", ";"),
    "comments": f"# lr=0.1, seed=1\n# {HEADER}{ROWS[0]}# loss looks fine\n{ROWS[1]}{ROWS[2]}",
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "a total": CLEAN + "Mean,2.75,3.75\n",
    "a total under labels": f"model,{HEADER}" + "".join(f"mean teacher,{row}" for row in ROWS) + "Total,6,8.25,11.25\n",
    "a remark": HEADER + ROWS[0] + "resumed from checkpoint, loss was fine\n" + ROWS[1] + ROWS[2],
    "a repeated header": HEADER.join(["", *ROWS]),
    "a header that moves": HEADER + ROWS[0] + "val_loss,step,loss\n3.5,2,2.5\n3.25,3,2.25\n",
    "a row for each value": "step,loss,val_loss\n1,3.5,\n1,,4.5\n2,2.5,NA\n2,None,3.5\n3,2.25\n3,-,3.25\n",
    "long form": "step,metric,value\n" + "".join(f"{n},{key},{BOTH[key][n]}\n" for n in LOSS for key in BOTH),
    "tensors": HEADER + "".join(f"{n},\"tensor({x}, device='cuda:0')\",tensor({x + 1})\n" for n, x in LOSS.items()),
    "exponents": HEADER + "".join(f"{n:.18e},{x:E},+{x + 1}\n" for n, x in LOSS.items()),
    "steps out of a total": HEADER + "".join(row.replace(",", "/9,", 1) for row in ROWS),
    "text with line breaks": CLEAN.replace("\n", ',"a, ""b""\nc"\n'),
}


@pytest.mark.parametrize("text", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_ways_to_write_one_table(log, text):
    run = log(text)
    assert (points(run), run.problems) == (BOTH, ())


@pytest.mark.parametrize("name", ["log.tsv", "training.log", "lcurve.out", "results.txt", "loss.dat"])
@pytest.mark.parametrize("separator", [",", "\t", "  "])
def test_a_table_under_another_suffix(log, name, separator):
    assert points(log(CLEAN.replace(",", separator), name)) == BOTH


@pytest.mark.parametrize(("first", "width", "plan"), [(1, 0, 50), (1, 23, 50), (0, 20, 49)])
def test_ultralytics(log, tmp_path, first, width, plan):
    header = "epoch,time,train/box_loss,train/cls_loss,metrics/mAP50(B),val/box_loss,val/cls_loss,lr/pg0"
    rows = [header.split(","), *([first + n, 60 * n, 2 - n / 8, 1, n / 16, 3 - n / 8, 1, 0.01] for n in range(10))]
    write(tmp_path / "args.yaml", "epochs: 50\ntime: null\npatience: 100\ncos_lr: false\nwarmup_epochs: 3.0\n")
    run = log("".join(",".join(f"{cell:>{width}}" for cell in row) + "\n" for row in rows), "results.csv")
    assert points(run)[run.metric.name] == {first + n: 4 - n / 8 for n in range(10)}
    assert (run.metric.name, run.training_loss.name) == ("val/loss (sum)", "train/loss (sum)")
    assert (run.total_steps, run.facts.schedule, run.series["metrics/mAP50(B)"].role) == (plan, "linear", "validation")


def test_timm_resumed_with_a_second_header(log, tmp_path):
    header = "epoch,train_loss,eval_loss,eval_top1,eval_top5,lr\r\n"
    rows = [f"{n},{9 - n},{10 - n},{n},{2 * n},0.1\r\n" for n in range(9)]
    write(tmp_path / "args.yaml", "cooldown_epochs: 10\ndecay_epochs: 30\nepochs: 300\nsched: cosine\n")
    run = log("".join([header, *rows[:6], header, *rows[4:]]), "summary.csv")
    assert points(run)[run.metric.name] == {n: 10 - n for n in range(9)}
    assert (run.total_steps, run.facts.schedule, run.resumed_at) == (309, "cosine", 4)


def test_stable_baselines3_which_rewrites_its_file_for_new_columns(log):
    header = "time/iterations,rollout/ep_rew_mean,time/time_elapsed,time/total_timesteps"
    assert log(f"{header}\n1,20.5,1,2048\n", "progress.csv").metric.name == "rollout/ep_rew_mean"
    run = log(f"{header},train/loss,train/value_loss\n1,20.5,1,2048,,\n2,31.0,3,4096,-0.25,9\n", "progress.csv")
    assert (points(run)["train/loss"], run.series["rollout/ep_rew_mean"].step.tolist()) == ({4096: -0.25}, [2048, 4096])


def test_ray_tune(log, tmp_path):
    header = (
        "loss,done,training_iteration,trial_id,date,timestamp,time_total_s,node_ip,iterations_since_restore,sizes\n"
    )
    row = '{},False,{},5e1_00,2024-03-01_10-00-00,{},{},10.0.0.1,{},"[1, 2]"\n'.format
    write(tmp_path / "params.json", '{\n  "lr": 0.01,\n  "max_epochs": 20\n}')
    run = log(header + "".join(row(x, n, 1709287200 + n, n, n % 2) for n, x in LOSS.items()), "progress.csv")
    assert (points(run)[run.metric.name], run.problems) == (LOSS, ())
    assert run.metric.wall.tolist() == [1709287201, 1709287202, 1709287203]


def test_keras_with_no_validation(log):
    run = log("epoch,loss,val_loss\r\n" + "".join(f"{n},{x},NA\r\n" for n, x in LOSS.items()))
    assert points(run) == {"loss": LOSS}


def test_a_column_that_comes_with_a_later_header(log):
    assert points(log("step,loss\n1,3.5\n" + HEADER + ROWS[1])) == {"loss": {1: 3.5, 2: 2.5}, "val_loss": {2: 3.5}}


def test_a_column_that_names_the_split(log):
    run = log(
        "epoch,phase,loss\n"
        + "".join(f"{n},{'train' if n > 1 else 'Train.'},{x}\n{n},val,{x + 1}\n" for n, x in LOSS.items())
    )
    assert points(run) == {"train/loss": LOSS, "val/loss": BOTH["val_loss"]}


def test_an_export_from_tensorboard(log):
    text = "Wall time,Step,Value\n" + "".join(f"17e8,{n},{x}\n" for n, x in LOSS.items())
    assert points(log(text, "run-a-tag-train_loss.csv")) == {"train_loss": LOSS}


@pytest.mark.parametrize(
    ("name", "text", "metric", "expected"),
    [
        ("a.csv", BODY, "column 2", "column 2"),
        ("results.txt", "1/9 2G 3.5 1\n2/9 2G 2.5 1\n3/9 2G 2.25 1\n", "column 3", "column 3"),
        ("loss.txt", "3.5\n2.5\n2.25\n", None, "loss"),
        ("loss.csv", "1,3.5\n2,2.5\n3,2.25\n", None, "loss"),
        ("loss.csv", "3.5,2.5,2.25,", None, "loss"),
        ("a.csv", "loss\n3.5\n2.5\n2.25\n", None, "loss"),
        ("a.csv", "loss,acc\n3.5,0\n,0\n2.5,0\n2.25,0\n", None, "loss"),
        ("a.csv", "step,J\n1,3.5\n2,2.5\n3,2.25\n", "j", "J"),
    ],
)
def test_no_header_no_step_or_no_known_name(log, name, text, metric, expected):
    assert points(log(text, name, metric=metric))[expected] == LOSS


def test_the_step_is_the_best_counter_unless_one_is_named(log):
    text = "epoch,batch,global_step,tokens,loss\n0,1,1,100,3\n0,2,2,200,2\n1,1,3,300,1\n"
    assert log(text).metric.step.tolist() == [1, 2, 3]
    assert log(text, step="tokens").metric.step.tolist() == [100, 200, 300]


def test_nan_is_a_point_and_other_text_is_reported(log):
    run = log("step,loss\n1,nan\n2,-inf\n3,#DIV/0!\n4,1\n")
    assert repr(points(run)["loss"]) == repr({1.0: math.nan, 2.0: -math.inf, 4.0: 1.0})
    assert "'#DIV/0!', which is not a number" in str(run.problems[0])


@pytest.mark.parametrize(
    "template",
    [
        "{}",
        "17000000{:02}000",
        "17000000{:02}000000000",
        "2025-01-31 14:00:{:02}",
        "2025-01-31T14:00:{:02}Z",
        "31.01.2025 14:00:{:02}",
        "0:00:{:02}",
    ],
)
def test_times(log, template):
    wall = log("step,time,loss\n" + "".join(f"{n},{template.format(7 * n)},1\n" for n in LOSS)).metric.wall
    assert (wall - wall[0]).tolist() == [0, 7, 14]


def test_a_date_that_could_be_read_two_ways_is_reported(log):
    run = log("step,time,loss\n1,01/02/2025 14:00,1\n")
    assert "times like '01/02/2025 14:00' are not used" in str(run.problems[0])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("x,y\n1,2\n", "has no loss among its columns (x,y); name one with --metric"),
        (BODY, 'has no header; choose a column, as in --metric "column 2"'),
        (HEADER, "has no values yet"),
        (CLEAN.encode("utf-16"), "is UTF-16 text; save it as UTF-8"),
    ],
)
def test_why_a_table_gives_no_run(tmp_path, data, message):
    assert why_not(tmp_path / "a.csv", data) == message


@pytest.mark.parametrize("seed", range(40))
def test_the_fast_path_equals_the_plain_one(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    separator, end = rng.choice(",;\t"), rng.choice(["\n", "\r\n"])
    spellings = [
        "",
        "",
        "0.25",
        "-1e-3",
        "7",
        "1" * 25,
        *rng.sample([" ", "1.", ".5", "2 ", " 3", "1 2", "-", "07"], 1),
    ]
    rows = [[str(step), *rng.choices(spellings, k=3)] for step in range(6)]
    write(tmp_path / "a.csv", "".join(separator.join(row) + end for row in [["step", "loss", "a", "b"], *rows]))
    fast = contents(watch(tmp_path, once=True))
    monkeypatch.setattr(table, "numeric_columns", lambda *_: None)
    assert fast == contents(watch(tmp_path, once=True))


def test_two_columns_of_one_name(tmp_path):
    write(tmp_path / "a.csv", "step,loss,loss\n1,2,3\n")
    assert points(load(tmp_path)[0]) == {"loss": {1: 2}, "loss (column 3)": {1: 3}}


@pytest.mark.parametrize(
    "text",
    [
        "time,step,loss\n2027-01-02 10:00,1000,2.964\n2027-01-02 10:01,1100,2.5\nTotal,2100,5.464\n",
        "step;loss\n1.000;2,964\n1.100;2,5\n",
    ],
    ids=["a total under the times", "grouped steps beside three decimals"],
)
def test_a_spreadsheet_keeps_its_steps(tmp_path, text):
    (run,) = load(write(tmp_path / "log.csv", text))
    assert (run.series["loss"].step.tolist(), run.series["loss"].value.tolist()) == ([1000, 1100], [2.964, 2.5])


@pytest.mark.parametrize(("clock", "seconds"), [("date", 21_600), ("DateTime", 21_600), ("elapsed", 0.25)])
def test_a_spreadsheets_day_numbers_are_dates(tmp_path, clock, seconds):
    run = read(tmp_path / "log.csv", f"step,loss,{clock}\n1,3,45000.25\n2,2,45000.5\n")
    assert run.metric.wall[1] - run.metric.wall[0] == seconds
