"""Trains six small classifiers side by side, for the manual's walk-through. Each honours a file named STOP.

python small_sweep.py
"""

import json
import time
from itertools import product
from pathlib import Path

import numpy as np

from aitkenwatch.trainer.classifier import train_classifier

EPOCHS = 200
PAUSE_AT = 50
"""So that a reader has time to look, and sees the figures that the manual prints."""
EPOCHS_PER_CHECKPOINT = 10
SECONDS_PER_EPOCH = 0.5
"""After the pause, so that there is time to watch."""


def train(folder, lr, width):
    """Yields after each epoch, so that the runs can take turns."""
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps({"lr": lr, "width": width, "epochs": EPOCHS}))
    with open(folder / "metrics.csv", "w", buffering=1) as log:
        print("epoch,train_loss,val_loss,val_acc", file=log)
        for epoch, result in zip(range(1, EPOCHS + 1), train_classifier(lr=lr, width=width, seed=0), strict=False):
            print(f"{epoch},{result.train_loss:.4f},{result.val_loss:.4f},{result.val_acc:.4f}", file=log)
            must_stop = (folder / "STOP").exists()
            if must_stop or epoch % EPOCHS_PER_CHECKPOINT == 0:
                with open(folder / f"epoch_{epoch}.ckpt", "wb") as checkpoint:
                    np.savez(checkpoint, *result.weights)
            if must_stop:
                (folder / "STOP").unlink()
                print(f"{folder.name} saved and stopped at epoch {epoch}.", flush=True)
                return
            yield True


settings = product((0.001, 0.01, 0.1), (6, 32))
runs = [train(Path(f"runs/t{number}"), lr, width) for number, (lr, width) in enumerate(settings, start=1)]
for epoch in range(1, EPOCHS + 1):
    runs = [run for run in runs if next(run, False)]
    if epoch == PAUSE_AT:
        input(f"Paused at epoch {epoch} of {EPOCHS}. Press Enter to go on.\n")
    if epoch >= PAUSE_AT:
        time.sleep(SECONDS_PER_EPOCH)
