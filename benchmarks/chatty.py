"""Seeded experiment folders whose console logs are mostly talk, with a line of progress now and then.

python -m benchmarks.chatty FOLDER
"""

import random
import sys
from datetime import datetime, timedelta
from pathlib import Path

FOLDERS = 34
LOG_BYTES = 20_000_000
STEPS_PER_EPOCH = 500
BEGAN = datetime(2026, 3, 1, 9)
PROSE = """
the a of to and in that it was for on with as by at from this they we but not or had have were which one all there
been when who will more if out so up said what its about than into them can only other time new some could these two
may first then do any like my now over such our man me even most made after also did many off before must well back
through years much where your way down should because long each just those people how too good little state world very
make still see own men work here get both between life being under never day same another know year while last might
us great old come since against go came right used take three river market garden window council engine letter morning
village answer question train test rate cost score learning error
"""
SETTING_WORDS = """
hidden size num layers heads dropout attention vocab max position eps norm rope theta token id pad use cache train
eval batch warmup ratio decay type dim window scale
"""
SETTING_VALUES = ("true", "null", "0.1", "768", '"gelu"', "1e-05")
MODULES = ("self_attn.q_proj", "self_attn.k_proj", "self_attn.o_proj", "mlp.up_proj", "mlp.down_proj", "norm")
WARNINGS = (
    "UserWarning: torch.utils.checkpoint: pass use_reentrant explicitly, since its default will change.",
    "FutureWarning: `torch.cuda.amp.autocast(args...)` is deprecated.",
    "UserWarning: This DataLoader will create {n} worker processes in total, which may make it slow.",
    "UserWarning: Corrupt EXIF data. Expecting to read {n} bytes but only got 0.",
    "UserWarning: Grad strides do not match bucket view strides. grad.sizes() = [{n}, 1, 7, 7]",
)
SITE = "/opt/conda/envs/train/lib/python3.11/site-packages"


class Job:
    """Each method gives some whole lines."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.style = seed % len(STYLES)
        self.words = PROSE.split()
        self.step = 0
        self.clock = BEGAN
        names = ("_".join(self.rng.sample(SETTING_WORDS.split(), 2)) for _ in range(80))
        self.settings = {name: self.rng.choice(SETTING_VALUES) for name in names}

    def logged(self, message, level="INFO"):
        self.clock += timedelta(milliseconds=self.rng.randrange(900))
        return f"{self.clock:%Y-%m-%d %H:%M:%S},{self.clock.microsecond // 1000:03} - {level} - runner - {message}\n"

    def sentence(self):
        return " ".join(self.rng.choices(self.words, k=self.rng.randint(6, 30)))

    def warnings(self):
        warning = self.rng.choice(WARNINGS).format(n=self.rng.randrange(2000))
        return f"{SITE}/torch/utils/module.py:{self.rng.randrange(900)}: {warning}\n  warnings.warn(\n" * 8

    def config(self):
        body = ",\n".join(f'  "{name}": {value}' for name, value in self.settings.items())
        return self.logged(f"Model config {{\n{body}\n}}")

    def model_summary(self):
        return "".join(
            f"  ({layer}.{module}): Linear(in_features=768, out_features={768 * self.rng.randint(1, 4)}, bias=False)\n"
            for layer in range(12)
            for module in MODULES
        )

    def bar(self):
        total = self.rng.randint(40, 160)
        title = self.rng.choice(("Map", "Tokenizing", "Loading shards", "Generating"))
        redraws = (
            f"\r{title}: {100 * done // total:3}%|{'█' * (10 * done // total):10}| {done}/{total} "
            f"[00:{done // 3:02}<00:{(total - done) // 3:02}, {self.rng.uniform(2, 12):5.2f}it/s]"
            for done in range(total + 1)
        )
        return "".join(redraws) + "\n"

    def samples(self):
        return "".join(
            self.logged(f"sample {index}: {self.sentence()}") + f"REF: {self.sentence()}\nHYP: {self.sentence()}\n"
            for index in range(15)
        )

    def paths(self):
        splits = self.rng.choices(("train", "val", "extra"), k=30)
        return "".join(
            self.logged(f"Reading /data/corpus/{split}/{self.rng.getrandbits(64):016x}.tar", "DEBUG")
            for split in splits
        )

    def progress(self):
        self.step += 10
        loss = (1.2 + 6 * self.step**-0.4) * self.rng.lognormvariate(0, 0.02)
        epoch, batch = divmod(self.step, STEPS_PER_EPOCH)
        line = STYLES[self.style].format(
            step=self.step, epoch=epoch, batch=batch, part=self.step / STEPS_PER_EPOCH, loss=loss, lr=3e-4 / (epoch + 1)
        )
        return self.logged(line) if self.style % 2 else line + "\n"

    def output(self):
        talk = (self.warnings, self.config, self.model_summary, self.bar, self.samples, self.paths)
        # Each job has its own habits, so that no one sort of talk decides the time.
        weights = [self.rng.random() for _ in talk]
        yield self.config() + self.model_summary()
        while True:
            yield self.rng.choices(talk, weights)[0]() + self.progress()


STYLES = (
    "{{'loss': {loss:.4f}, 'learning_rate': {lr}, 'epoch': {part:.2f}}}",
    "Epoch(train) [{epoch}][{batch}/500]  lr: {lr:.4e}  eta: 1:02:03  time: 0.41  memory: 9120  loss: {loss:.4f}",
    "iter {step}: loss {loss:.4f}, time 412.50ms, mfu 31.20%",
    "epoch {epoch:03}: {batch} / 500 loss={loss:.3f}, wps=21034.5, num_updates={step}, lr={lr:.6g}, gnorm=0.912",
    "Epoch: [{epoch}][{batch}/500]\tTime 0.412 (0.420)\tLoss {loss:.4f} ({loss:.4f})\tAcc@1 61.200 (60.100)",
    "step {step} | train loss {loss:.4f} | lr {lr:.2e}",
)


def make_chatty(out, rng, folders=FOLDERS, log_bytes=LOG_BYTES):
    """A workload like those of `workloads.py`."""
    first_seed = int(rng.integers(1 << 30))
    for index in range(folders):
        (folder := out / f"experiment_{index:02}").mkdir(parents=True)
        with open(folder / "train.log", "wb") as file:
            for text in Job(first_seed + index).output():
                file.write(text.encode())
                if file.tell() > log_bytes:
                    break


if __name__ == "__main__":
    import numpy as np

    make_chatty(Path(sys.argv[1]), np.random.default_rng(0))
