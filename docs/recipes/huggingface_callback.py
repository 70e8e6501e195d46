"""A Trainer that saves a checkpoint and ends when more training would gain nothing, or when it is asked to."""

import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

from aitkenwatch.integrations.huggingface import ForecastStopping


def sentences(count):
    tokens = torch.multinomial(torch.tensor([0.0, 0.7, 0.2, 0.1]).expand(count, 4), 16, True).cumsum(dim=1) % 24
    return [{"input_ids": row, "labels": row} for row in tokens]


model = GPT2LMHeadModel(GPT2Config(vocab_size=24, n_positions=16, n_embd=32, n_layer=1, n_head=2))
arguments = TrainingArguments(
    output_dir="runs/huggingface",
    max_steps=20_000,
    learning_rate=2e-3,
    lr_scheduler_type="constant",
    logging_steps=10,
    eval_strategy="steps",
    eval_steps=25,
    per_device_eval_batch_size=128,
)
# Few examples, so that it overfits.
training, validation = sentences(32), sentences(128)
Trainer(model, arguments, train_dataset=training, eval_dataset=validation, callbacks=[ForecastStopping()]).train()
