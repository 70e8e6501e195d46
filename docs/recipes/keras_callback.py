"""A Keras fit that saves and ends when more training would gain nothing, or when it is asked to."""

import keras
import numpy as np

from aitkenwatch.integrations.keras import ForecastStopping

# Few examples and noisy labels, so that it overfits.
x = np.random.randn(1200, 16)
y = np.tanh(x[:, :4].sum(axis=1)) + 0.5 * np.random.randn(1200)
model = keras.Sequential([keras.Input((16,)), keras.layers.Dense(128, "relu"), keras.layers.Dense(1)])
model.compile("adam", "mse")

stopping = ForecastStopping(folder="runs/keras", restore_best_weights=True)
model.fit(x[:200], y[:200], epochs=2000, validation_data=(x[200:], y[200:]), callbacks=[stopping], verbose=2)
