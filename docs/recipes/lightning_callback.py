"""A Lightning fit that saves and ends when more training would gain nothing, or when it is asked to."""

import lightning
import torch
from lightning.pytorch.loggers import CSVLogger
from torch.utils.data import DataLoader, TensorDataset

from aitkenwatch.integrations.lightning import ForecastStopping


class Regressor(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = torch.nn.Sequential(torch.nn.Linear(16, 128), torch.nn.ReLU(), torch.nn.Linear(128, 1))

    def training_step(self, batch):
        loss = torch.nn.functional.mse_loss(self.net(batch[0]), batch[1])
        self.log("train_loss", loss, on_step=False, on_epoch=True)
        return loss

    def validation_step(self, batch):
        self.log("val_loss", torch.nn.functional.mse_loss(self.net(batch[0]), batch[1]))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), 1e-3)


# Few examples and noisy labels, so that it overfits.
x = torch.randn(1200, 16)
y = x[:, :4].sum(dim=1, keepdim=True).tanh() + 0.5 * torch.randn(1200, 1)
training = DataLoader(TensorDataset(x[:200], y[:200]), batch_size=20, shuffle=True)
validation = DataLoader(TensorDataset(x[200:], y[200:]), batch_size=500)

trainer = lightning.Trainer(max_epochs=2000, logger=CSVLogger("runs", "lightning"), callbacks=[ForecastStopping()])
trainer.fit(Regressor(), training, validation)
