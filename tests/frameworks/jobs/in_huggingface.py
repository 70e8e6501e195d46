import os
from types import SimpleNamespace

import torch
from transformers import PrinterCallback, Trainer, TrainingArguments

from aitkenwatch.integrations.huggingface import ForecastStopping
from tests.frameworks.jobs import BATCH, LEARNING_RATE, STEPS_PER_EPOCH, data, network


class Regressor(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.net = network()
        self.factor = lambda: 1.0

    def forward(self, x, labels):
        loss = torch.nn.functional.mse_loss(self.net(x), labels)
        return {"loss": loss * self.factor() if self.training else loss}


def train(job):
    if job.tracker == "mlflow":
        os.makedirs("runs", exist_ok=True)
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{os.path.abspath('runs/mlflow.db')}"
    arguments = {
        "output_dir": job.folder,
        "use_cpu": True,
        "ddp_backend": "gloo" if "RANK" in os.environ else None,
        "num_train_epochs": job.epochs,
        "per_device_train_batch_size": BATCH // int(os.environ.get("WORLD_SIZE", 1)) + ("RANK" in os.environ),
        "per_device_eval_batch_size": 200,
        "learning_rate": LEARNING_RATE,
        "lr_scheduler_type": "constant",
        "logging_steps": STEPS_PER_EPOCH * job.copies,
        "eval_strategy": "epoch",
        "save_strategy": "no",
        "report_to": job.tracker or "none",
        "disable_tqdm": True,
    }
    training, validation = ([{"x": x, "labels": y} for x, y in zip(*pair, strict=True)] for pair in data(job.copies))
    model, stopping = Regressor(), ForecastStopping(**job.options)
    trainer = Trainer(
        model,
        TrainingArguments(**arguments | job.trainer),
        train_dataset=training,
        eval_dataset=validation,
        callbacks=[stopping],
    )
    trainer.remove_callback(PrinterCallback)
    model.factor = lambda: job.at_step(trainer.state.global_step + 1)
    trainer.train(resume_from_checkpoint=job.resume)
    return SimpleNamespace(steps=trainer.state.global_step, callback=stopping, trainer=trainer)
