"""Ask for a forecast inside a training loop, with no log file and no second process.

python forecast_in_loop.py
"""

import numpy as np

from aitkenwatch import forecast

STEPS = 20_000

rng = np.random.default_rng(0)
x = rng.standard_normal((1000, 20)) * np.geomspace(1, 0.1, 20)
y = x @ rng.standard_normal(20) + 0.5 * rng.standard_normal(1000)
weights, losses = np.zeros(20), []

for step in range(1, STEPS + 1):
    error = x @ weights - y
    weights -= 0.05 * x.T @ error / len(x)
    losses.append(np.mean(error**2))
    if step % 500 == 0:
        outlook = forecast(losses, total_steps=STEPS)
        final = outlook.final
        print(f"step {step}: loss {losses[-1]:.4f}, final {final.value:.4f} ({final.low:.4f} to {final.high:.4f})")
        if outlook.stop:
            print(f"{outlook.verdict}: {outlook.reason}")
            break
