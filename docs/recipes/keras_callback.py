"""A Keras callback that saves the weights and ends the fit when a file named STOP appears in the run's folder.

python keras_callback.py &
aitkenwatch daemon runs/ --stop-file STOP
"""

import json
from pathlib import Path

import keras
import numpy as np


class StopFile(keras.callbacks.Callback):
    def __init__(self, folder):
        super().__init__()
        self.folder = Path(folder)

    def on_train_begin(self, logs=None):
        # Optional: Keras logs no plan of its own, and with one the forecast is for the last epoch.
        (self.folder / "config.json").write_text(json.dumps({"epochs": self.params["epochs"]}))

    def on_epoch_end(self, epoch, logs=None):
        if (stop_file := self.folder / "STOP").exists():
            self.model.save_weights(self.folder / "stopped.weights.h5")
            stop_file.unlink()
            self.model.stop_training = True


if __name__ == "__main__":
    # Few examples and noisy labels, so that it overfits.
    x = np.random.randn(1200, 16)
    y = np.tanh(x[:, :4].sum(axis=1)) + 0.5 * np.random.randn(1200)
    model = keras.Sequential([keras.Input((16,)), keras.layers.Dense(128, "relu"), keras.layers.Dense(1)])
    model.compile("adam", "mse")
    folder = Path("runs/keras")
    folder.mkdir(parents=True, exist_ok=True)
    callbacks = [keras.callbacks.CSVLogger(folder / "history.csv"), StopFile(folder)]
    model.fit(x[:200], y[:200], epochs=2000, validation_data=(x[200:], y[200:]), callbacks=callbacks, verbose=2)
