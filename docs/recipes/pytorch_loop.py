"""A plain PyTorch loop that saves its weights and exits when a file named STOP appears in its folder.

python pytorch_loop.py &
aitkenwatch daemon runs/ --stop-file STOP
"""

import json
from pathlib import Path

import torch
from torch.utils.tensorboard import SummaryWriter

STEPS = 200_000
folder = Path("runs/pytorch")
stop_file = folder / "STOP"

# Few examples and noisy labels, so that it overfits.
x = torch.randn(1200, 16)
y = x[:, :4].sum(dim=1, keepdim=True).tanh() + 0.5 * torch.randn(1200, 1)
model = torch.nn.Sequential(torch.nn.Linear(16, 128), torch.nn.ReLU(), torch.nn.Linear(128, 1))
optimizer = torch.optim.Adam(model.parameters(), 1e-4)

with SummaryWriter(folder) as writer:
    # Optional: with the plan known, the forecast is for the last step.
    (folder / "config.json").write_text(json.dumps({"max_steps": STEPS}))
    for step in range(1, STEPS + 1):
        loss = torch.nn.functional.mse_loss(model(x[:200]), y[:200])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 50 == 0:
            writer.add_scalar("train/loss", loss.item(), step)
            with torch.no_grad():
                writer.add_scalar("val/loss", torch.nn.functional.mse_loss(model(x[200:]), y[200:]).item(), step)
            if stop_file.exists():
                print(f"Asked to stop at step {step}")
                break

torch.save(model.state_dict(), folder / "weights.pt")
stop_file.unlink(missing_ok=True)
