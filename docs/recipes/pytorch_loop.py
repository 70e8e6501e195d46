"""A plain PyTorch loop that saves and exits when more training would gain nothing, or when it is asked to."""

from pathlib import Path

import torch

from aitkenwatch.integrations.stopper import Stopper

STEPS = 200_000
folder = Path("runs/pytorch")
folder.mkdir(parents=True, exist_ok=True)

# Few examples and noisy labels, so that it overfits.
x = torch.randn(1200, 16)
y = x[:, :4].sum(dim=1, keepdim=True).tanh() + 0.5 * torch.randn(1200, 1)
model = torch.nn.Sequential(torch.nn.Linear(16, 128), torch.nn.ReLU(), torch.nn.Linear(128, 1))
optimizer = torch.optim.Adam(model.parameters(), 1e-4)

stopper = Stopper(folder, total_steps=STEPS)
for step in range(1, STEPS + 1):
    loss = torch.nn.functional.mse_loss(model(x[:200]), y[:200])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    measured = {}
    if step % 50 == 0:
        with torch.no_grad():
            measured = {"loss": loss, "val_loss": torch.nn.functional.mse_loss(model(x[200:]), y[200:])}
    if stopper.should_stop(step, measured):
        break

torch.save({"model": model.state_dict(), "stopper": stopper.state_dict()}, folder / "weights.pt")
stopper.finish(saved=folder / "weights.pt")
