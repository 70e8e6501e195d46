"""A Trainer callback that saves a checkpoint and ends training when a file named STOP appears in `output_dir`.

python huggingface_callback.py &
aitkenwatch daemon runs/ --stop-file STOP
"""

from pathlib import Path

import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainerCallback, TrainingArguments


class StopFile(TrainerCallback):
    def on_step_end(self, args, state, control, **_):
        asked = torch.tensor(int(Path(args.output_dir, "STOP").exists()), device=args.device)
        if torch.distributed.is_initialized():
            # Every rank must stop at the same step, or saving would hang.
            torch.distributed.all_reduce(asked)
        if asked:
            control.should_save = control.should_training_stop = True

    def on_train_end(self, args, state, control, **_):
        Path(args.output_dir, "STOP").unlink(missing_ok=True)


def sentences(count):
    tokens = torch.multinomial(torch.tensor([0.0, 0.7, 0.2, 0.1]).expand(count, 4), 16, True).cumsum(dim=1) % 24
    return [{"input_ids": row, "labels": row} for row in tokens]


if __name__ == "__main__":
    model = GPT2LMHeadModel(GPT2Config(vocab_size=24, n_positions=16, n_embd=32, n_layer=1, n_head=2))
    arguments = TrainingArguments(
        output_dir="runs/huggingface",
        # Without this, points reach the disk only with each checkpoint.
        report_to="tensorboard",
        max_steps=20_000,
        learning_rate=2e-3,
        lr_scheduler_type="constant",
        logging_steps=10,
        eval_strategy="steps",
        eval_steps=25,
        per_device_eval_batch_size=128,
        save_total_limit=2,
    )
    # Few examples, so that it overfits.
    Trainer(model, arguments, train_dataset=sentences(32), eval_dataset=sentences(128), callbacks=[StopFile()]).train()
