"""A Lightning callback that saves a checkpoint and ends the fit when a file named STOP appears in the run's folder.

python lightning_callback.py &
aitkenwatch daemon runs/ --stop-file STOP
"""

from pathlib import Path

import lightning
import torch
from lightning.pytorch.loggers import CSVLogger
from torch.utils.data import DataLoader, TensorDataset


class StopFile(lightning.Callback):
    def on_train_batch_end(self, trainer, *_):
        stop_file = Path(trainer.log_dir, "STOP")
        # Every rank must take the same branch, or saving would hang.
        if trainer.strategy.broadcast(stop_file.exists()):
            trainer.save_checkpoint(stop_file.with_name("stopped.ckpt"))
            stop_file.unlink(missing_ok=True)
            trainer.should_stop = True


class Regressor(lightning.LightningModule):
    def __init__(self, max_epochs):
        super().__init__()
        # Lightning logs no plan of its own. A hyperparameter named max_epochs or max_steps supplies it.
        self.save_hyperparameters()
        self.net = torch.nn.Sequential(torch.nn.Linear(16, 128), torch.nn.ReLU(), torch.nn.Linear(128, 1))

    def training_step(self, batch):
        loss = torch.nn.functional.mse_loss(self.net(batch[0]), batch[1])
        self.log("train_loss", loss, on_step=False, on_epoch=True)
        return loss

    def validation_step(self, batch):
        self.log("val_loss", torch.nn.functional.mse_loss(self.net(batch[0]), batch[1]))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), 1e-3)


if __name__ == "__main__":
    # Few examples and noisy labels, so that it overfits.
    x = torch.randn(1200, 16)
    y = x[:, :4].sum(dim=1, keepdim=True).tanh() + 0.5 * torch.randn(1200, 1)
    training = DataLoader(TensorDataset(x[:200], y[:200]), batch_size=20, shuffle=True)
    validation = DataLoader(TensorDataset(x[200:], y[200:]), batch_size=500)
    model = Regressor(max_epochs=2000)
    trainer = lightning.Trainer(
        max_epochs=model.hparams.max_epochs, logger=CSVLogger("runs", "lightning"), callbacks=[StopFile()]
    )
    trainer.fit(model, training, validation)
