import os
from types import SimpleNamespace

import lightning
import torch
from lightning.pytorch import loggers
from torch.utils.data import DataLoader, TensorDataset

from aitkenwatch.integrations.lightning import ForecastStopping
from tests.frameworks.jobs import BATCH, LEARNING_RATE, data, network


class Regressor(lightning.LightningModule):
    def __init__(self, job):
        super().__init__()
        self.job = job
        self.net = network()

    def loss(self, batch):
        return torch.nn.functional.mse_loss(self.net(batch[0]), batch[1])

    def training_step(self, batch):
        loss = self.loss(batch) * self.job.at_step(self.global_step + 1)
        self.log("train_loss", loss, on_step=True, on_epoch=True, sync_dist=True)
        return loss

    def validation_step(self, batch):
        self.log("val_loss", self.loss(batch), sync_dist=True)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), LEARNING_RATE)


def logger_of(job):
    if job.tracker == "wandb":
        return loggers.WandbLogger(save_dir=os.path.dirname(job.folder))
    if job.tracker == "mlflow":
        os.makedirs("runs", exist_ok=True)
        return loggers.MLFlowLogger(tracking_uri=f"sqlite:///{os.path.abspath('runs/mlflow.db')}")
    if job.tracker == "tensorboard":
        return loggers.TensorBoardLogger(job.folder, name="tb", version="", flush_secs=1)
    return loggers.CSVLogger(job.folder, name="", version="", flush_logs_every_n_steps=10)


def train(job, module=Regressor, callbacks=()):
    processes = int(os.environ.get("WORLD_SIZE") or os.environ.get("SLURM_NTASKS", 1))
    training, validation = (TensorDataset(*map(torch.from_numpy, pair)) for pair in data(job.copies))
    stopping = ForecastStopping(**job.options)
    arguments = {
        "accelerator": "cpu",
        "devices": processes,
        "strategy": "ddp" if processes > 1 else "auto",
        "use_distributed_sampler": False,
        "max_epochs": job.epochs,
        "logger": logger_of(job),
        "log_every_n_steps": 2 * job.copies,
        "callbacks": [stopping, *callbacks],
        "enable_checkpointing": bool(callbacks),
        "enable_progress_bar": False,
        "enable_model_summary": False,
    }
    trainer = lightning.Trainer(**arguments | job.trainer)
    trainer.fit(module(job), DataLoader(training, BATCH), DataLoader(validation, 200), ckpt_path=job.resume)
    return SimpleNamespace(steps=trainer.global_step, callback=stopping, trainer=trainer)
