"""The words that params and runs are named with.

A word that is missing from here makes a param unknown. That holds pruning back, and never causes it.
"""


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What is never shown.
SECRET_STEMS = ("secret", "passw", "passphrase", "credential", "apikey", "accesskey", "authoriz", "webhook", "cookie")
SECRETS = _set("auth oauth pass pw pwd pin otp bearer private creds dsn signature sas jwt pat salt login")
MAYBE_SECRETS = _set("key keys token")
"""Secret, but for the likes of `key_dim` and `token_dropout`."""
COLUMNS = _set("target label text input image feature split metric")
"""A `target_key` names a column of the data."""

# What does not bear on the result.
BOOKKEEPING = _set(
    "log logs logging logger logdir loggers wandb mlflow tensorboard tb comet neptune clearml hydra slurm ray hub "
    "save savedir outdir workdir cache tmp temp ckpt checkpoint checkpoints checkpointing resume artifact verbose "
    "debug print progress tqdm plot plots device devices gpu gpus cuda cpu cpus workers threads host hostname node "
    "port addr address pid user username email entity git commit time timestamp date datetime created started elapsed "
    "duration status finished lifecycle uuid url uri endpoint notes note description comment tags dist distributed"
)
MACHINES = _set("gpu cuda device node host pid port")
OUTPUTS = _set("out output outputs work result results run exp experiment job trial model default")
PLACES = _set("dir directory path folder file filename root prefix")
BOOKKEEPING_KEYS = _set(
    "id out output outputs run job trial trial_number trial_index job_num run_number local_rank global_rank "
    "config cfg config_file config_path source_name source_type source_version entry_point_name"
)
SOURCES = _set("ckpt checkpoint checkpoints resume config cfg url uri endpoint source entry model")
"""Bookkeeping with one of these may say what the run starts from or is fed."""
DESTINATIONS = _set(
    "save out output outputs log logs logger logging wandb mlflow comet neptune clearml hub artifact dist distributed"
)
"""With one of these as well, it says where the run writes or reports."""
LABELS = _set("name run_name exp exp_name expname experiment experiment_name job_name trial_name wandb_run_name tag")

# What the run is asked to do.
TASKS = _set(
    "data dataset datasets datamodule datadir dataroot ds corpus task tasks env environment game benchmark problem "
    "classes labels language lang subject patient category domain project sweep study workload"
)
DATA = _set("data dataset datasets datadir dataroot corpus env environment")
DATA_SETS = _set(
    "mnist fmnist fashionmnist kmnist emnist cifar svhn stl imagenet tinyimagenet imagenette coco voc cityscapes ade "
    "celeba flowers cub imdb sst mrpc cola mnli qnli qqp rte stsb squad agnews wikitext ptb openwebtext fineweb "
    "shakespeare tinystories librispeech timit wmt iwslt cora citeseer pubmed etth ettm cartpole lunarlander "
    "halfcheetah hopper humanoid pong breakout"
)
FOLDS = _set("fold kfold split cv")
SEEDS = _set("seed rep repeat repetition replicate")
LENGTHS = _set("epoch epochs ep steps step iters iter iterations updates timesteps rounds")

# What is tuned, by the series that stay comparable across its values.
OPTIMISER = _set(
    "lr lrs lrf eta learning learningrate momentum nesterov warmup optimizer optimiser optim opt adam adamw sgd "
    "scheduler schedule sched betas dampening"
)
"""Any key with one of these words is tuned."""
SIZES = _set(
    "width depth hidden layer layers nlayers head heads nhead units neurons filters embd embed embedding emb "
    "dim ff ffn mlp blocks"
)
BATCHES = _set("batch bs bsz batchsize minibatch accumulation accum")
STRUCTURE = SIZES | _set(
    "kernel activation act norm normalization batchnorm bn init initializer lora clip clipping ema "
    "beta1 beta2 patience leaves estimators pooling freeze bias amp precision dtype fp16 bf16"
)
REGULARISERS = _set(
    "dropout drop pdrop do wd decay l1 l2 reg regularization aug augment augmentation mixup cutmix mosaic subsample"
)
OBJECTIVES = _set(
    "loss criterion smoothing kl beta gamma lambda temperature margin entropy ent vf gae coef coeff tau focal "
    "model arch architecture backbone encoder net network pretrained weights tokenizer vocab algo algorithm method "
    "imgsz img resolution seq context block"
)
"""These may change what the loss measures, as another tokenizer or another weight on one of its terms does."""
QUALIFIERS = _set(
    "n num d size sizes rate ratio factor max min per device train training eval use type fn func function weight "
    "grad gradient label prob p attn attention resid path r rank alpha steps key token or name scale conv len length "
    "aux one minus linear exponential cosine"
)
"""These say nothing by themselves, as `train_size` shows."""
POINTERS = PLACES | _set("name names id type target class version hash config url uri n num")
"""A key of these words alone is about its section, as in `dataset.name`."""

# The words of a run's name.
TRIALS = _set("trial config cfg setting hp hparam hparams candidate")
SWEEPS = _set("sweep sweeps grid search tune tuning hpo optuna")
COUNTERS = TRIALS | _set("run exp experiment version v t r job slurm train try attempt id")
CONTAINERS = _set(
    "runs log logs lightning tb tensorboard csv wandb offline default output outputs out results metrics checkpoints"
)
SIZE_NAMES = _set("base medium big small large tiny wide narrow deep")
REMARKS = SIZE_NAMES | _set("baseline best good bad high low mid fast slow")
CHOICES = {
    "optimizer": _set("sgd adam adamw rmsprop adagrad adadelta adafactor nadam radam lamb lion muon"),
    "activation": _set("relu gelu tanh silu swish elu"),
    "schedule": _set("cosine onecycle"),
}
"""Values that name their own param."""
