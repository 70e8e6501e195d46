"""The words that series are named with. This is the one vocabulary of all formats."""


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _phrases(text: str) -> tuple[str, ...]:
    return tuple(text.split(", "))


# Roles.
TRAIN = _set("train training trn tr learn trl")
VALIDATION = _set(
    "val valid validation validate validating eval evaluation evaluating dev tel test testing tst holdout heldout"
)
ROLES = TRAIN | VALIDATION

# Series that fall.
LOSS = _set("loss losses trl tel")
ERRORS = _set("error err")
PERPLEXITY = _set("perplexity ppl")
LIKELIHOODS = PERPLEXITY | _set("nll logloss crossentropy xent ce bce bpb bpc")
FALLING_SCORES = ERRORS | _set("wer cer eer fid lpips mpjpe")
REMOTE_STAND_INS = PERPLEXITY | (FALLING_SCORES - ERRORS) | _set("mae mape")
"""These fall with the loss, but are seldom what is minimised."""
OBJECTIVES = _set("mse rmse msle l1 l2 huber multiclass multiclassonevsall multirmse quantile poisson")
STAND_INS = REMOTE_STAND_INS | ERRORS | LIKELIHOODS | OBJECTIVES
MAYBE_LOSSES = _set("cost objective elbo loglik likelihood")
"""A cost may be money, and an objective may be maximised."""
DOUBTS_ON_A_LOSS = _set("neg pct percent percentage reduction improvement")
"""Beside `loss` or `error`, these may turn it over."""
NOT_A_CURVE = _set(
    "scale scaler scaling weight weights coef coeff coefficient lambda factor best min max std var time runtime "
    "unscaled ratio fn func function type count num threshold hp grad gradient gradients norm diff delta len length "
    "duration sec secs seconds ms"
)
NAMES_NO_PART = LOSS | _set(
    "total tot overall sum all epoch epochs step batch minibatch iter mean avg average running per lm full main global "
    "smooth smoothed ema moving raw current token metrics metric scalars perf charts log logs history vs iterations "
    "info learner default set"
)
"""Beside `loss`, these say how it was logged and not which term of it this is."""

# Series that rise.
SHARES = _set(
    "acc acc1 acc5 accuracy accuracies top1 top5 prec1 prec5 map map50 ap ap50 f1 iou miou dice auc auroc auprc hella "
    "hellaswag precision recall jaccard exact"
)
REWARDS = _set("reward rewards rew return returns")
OTHER_SCORES = _set(
    "bleu sacrebleu chrf rouge rouge1 rouge2 rougel meteor cider psnr ssim pesq stoi r2 mrr ndcg spearman spearmanr "
    "pearson matthews mcc kappa"
)
MAYBE_SCORES = _set("score fitness")
"""Most rise, but people also call an error or a distance a score."""
SCORES = SHARES | REWARDS | OTHER_SCORES | MAYBE_SCORES
SECONDARY_SCORES = _set("precision recall top5 acc5 prec5 chosen rejected")
PREFERENCE_TUNING = _set("chosen rejected margins accuracies")
"""DPO calls these rewards, but minimises an ordinary loss."""

# The optimiser.
RATES = _set("lr lrs learningrate")
RATE_IN_WORDS = _set("learning rate")
NOT_THE_RATE = _set("momentum decay best min max scale samples tokens")
"""Megatron logs everything a second time `vs samples`."""
GRADIENT_NORMS = (_set("grad norm"), _set("gnorm"), _set("gradnorm"))

# Training whose losses need not fall.
AGENT_LOSSES = _set("policy actor critic td q q1 q2 qf qf1 qf2 vf value pg pi dqn ppo surrogate bellman")
AGENT_STATISTICS = _set("episode episodes episodic rollout replay epsilon exploration advantage advantages clipfrac")
DISCRIMINATOR = _set("discriminator disc")
OPPONENT = DISCRIMINATOR | _set("d dis critic")
GENERATOR = _set("g gen generator")

# Series that measure no quality.
SETTINGS = _set(
    "beta lambda weight coef coeff coefficient sparsity density pruned pruning stage phase level difficulty curriculum "
    "seq seqlen resolution imgsz bits forcing trainable frozen"
)
NOT_SETTINGS = _set("norm decay std var mean max min time grad")
"""With these, a word such as `weight` names a statistic."""
BOOKKEEPING = _set(
    "time times runtime duration elapsed eta sec secs second seconds ms minutes hours speed throughput fps sps mfu "
    "flops flos tflops mem memory gpu cpu vram ram tokens samples examples images instances seen count num n size "
    "len length norm grad gradient scale scaler std var min max best patience counter momentum hp config system"
)

# Files and folders that are named for what they hold.
GENERIC = _set(
    "results result metrics progress summary log logs history trainer scalars loss losses output error model lcurve "
    "stats"
)

# Axes, the best of each sort first.
STEP_NAMES = _phrases(
    "global step, global steps, step, current steps, num updates, iter, iteration, total timesteps, steps, iters, "
    "iterations, itr, it, iter num, timesteps total, timesteps, timestep, updates, update, batch idx, batch, round"
)
EPOCH_NAMES = _phrases("epoch, epochs, ep, current epoch, epoch num, epoch number, epoch no")
CLOCKS = _phrases(
    "wall time, walltime, timestamp, time total s, time elapsed, elapsed, elapsed time, elapsed s, datetime, date, "
    "wall, time"
)
