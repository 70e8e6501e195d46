import math
import os
from types import SimpleNamespace

import keras

from aitkenwatch.integrations.keras import ForecastStopping
from aitkenwatch.stop_files import read_record
from tests.frameworks.jobs import BATCH, LEARNING_RATE, STEPS_PER_EPOCH, data


class Script(keras.callbacks.Callback):
    def __init__(self, job, steps):
        super().__init__()
        self.job = job
        self.steps = steps

    def on_train_batch_begin(self, batch, logs=None):
        self.steps += 1
        if math.isnan(self.job.at_step(self.steps)):
            self.model.set_weights([weights * math.nan for weights in self.model.get_weights()])


def join_the_other_rank():
    if keras.backend.backend() == "torch":
        import torch

        if not torch.distributed.is_initialized():
            torch.distributed.init_process_group("gloo")
        return
    import jax

    if not jax.distributed.is_initialized():
        address = os.environ["JAX_COORDINATOR"]
        jax.distributed.initialize(
            address,
            num_processes=2,
            process_id=int(os.environ["RANK"]),
            coordinator_bind_address=address,
            cluster_detection_method="deactivate",
        )


def loggers_of(job):
    os.makedirs(job.folder, exist_ok=True)
    if job.tracker == "mlflow":
        import mlflow

        mlflow.set_tracking_uri(f"sqlite:///{os.path.abspath('runs/mlflow.db')}")
        mlflow.start_run()
        return [keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: mlflow.log_metrics(logs, epoch))]
    if job.tracker == "wandb":
        import wandb

        run = wandb.init(dir=os.path.dirname(job.folder))
        return [keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: run.log(logs | {"epoch": epoch}))]
    if os.environ.get("RANK", "0") != "0":
        return []
    return [keras.callbacks.CSVLogger(f"{job.folder}/history.csv", append=bool(job.resume))]


def train(job, callbacks=()):
    if "RANK" in os.environ:
        join_the_other_rank()
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((16,)), keras.layers.Dense(64, "relu"), keras.layers.Dense(1)])
    model.compile(keras.optimizers.Adam(LEARNING_RATE), "mse")
    first_epoch = 0
    if job.resume:
        model.optimizer.build(model.trainable_variables)
        model.load_weights(job.resume)
        first_epoch = read_record(job.folder).epoch
    training, validation = data(job.copies)
    script, stopping = Script(job, first_epoch * STEPS_PER_EPOCH), ForecastStopping(**job.options)
    history = model.fit(
        *training,
        batch_size=BATCH,
        epochs=job.epochs,
        initial_epoch=first_epoch,
        validation_data=validation,
        validation_batch_size=200,
        callbacks=[script, stopping, *loggers_of(job), *callbacks],
        verbose=0,
        **job.trainer,
    )
    return SimpleNamespace(steps=script.steps, callback=stopping, model=model, history=history.history)
