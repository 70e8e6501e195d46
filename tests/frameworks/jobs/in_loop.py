import csv
import os
from pathlib import Path
from types import SimpleNamespace

import torch

from aitkenwatch.integrations.stopper import Stopper
from tests.frameworks.jobs import LEARNING_RATE, STEPS_PER_EPOCH, data, network


def train(job):
    is_distributed = "RANK" in os.environ
    if is_distributed and not torch.distributed.is_initialized():
        torch.distributed.init_process_group("gloo")
    is_first = os.environ.get("RANK", "0") == "0"
    (x, y), (val_x, val_y) = ([torch.from_numpy(part) for part in pair] for pair in data())
    plain = network()
    model = torch.nn.parallel.DistributedDataParallel(plain) if is_distributed else plain
    optimizer = torch.optim.Adam(model.parameters(), LEARNING_RATE / STEPS_PER_EPOCH)
    epoch_steps = STEPS_PER_EPOCH * job.copies
    total = job.epochs * epoch_steps
    stopper = Stopper(job.folder, total_steps=total, **job.options)
    step = 0
    if job.resume:
        checkpoint = torch.load(job.resume, weights_only=True)
        plain.load_state_dict(checkpoint["model"])
        optimizer.load_state_dict(checkpoint["optimizer"])
        stopper.load_state_dict(checkpoint["stopper"])
        step = checkpoint["step"]

    os.makedirs(job.folder, exist_ok=True)
    with open(Path(job.folder, "log.csv") if is_first else os.devnull, "a", buffering=1) as file:
        log = csv.DictWriter(file, ["step", "loss", "val_loss"])
        if not job.resume:
            log.writeheader()
        while step < total:
            step += 1
            loss = torch.nn.functional.mse_loss(model(x), y) * job.at_step(step)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            values = {}
            if step % epoch_steps == 0 and is_first:
                values = {"loss": loss, "val_loss": torch.nn.functional.mse_loss(plain(val_x), val_y)}
                log.writerow({"step": step} | {name: value.item() for name, value in values.items()})
            if stopper.should_stop(step, values, epoch=step // epoch_steps):
                break

    path = Path(job.folder, "last.pt")
    if is_first:
        parts = {"model": plain, "optimizer": optimizer, "stopper": stopper}
        torch.save({name: part.state_dict() for name, part in parts.items()} | {"step": step}, path)
    stopper.finish(saved=path)
    return SimpleNamespace(steps=step, callback=stopper)
