"""The words that series are named with. This is the one vocabulary of all formats."""


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _phrases(text: str) -> tuple[str, ...]:
    return tuple(text.split(", "))


# Roles.
TRAIN = _set("train training trn tr learn trl")
VALIDATION = _set(
    "va val vali valid validation validate validating eval evaluation evaluating dev tel test testing tst holdout "
    "heldout"
)
ROLES = TRAIN | VALIDATION

# Series that fall.
LOSS = _set("loss losses trl tel")
ERRORS = _set("error err merror")
PERPLEXITY = _set("perplexity ppl")
LIKELIHOODS = PERPLEXITY | _set("nll logloss mlogloss crossentropy xent ce bce bpb bpc")
FALLING_SCORES = ERRORS | _set("wer cer eer fid lpips mpjpe ece brier")
REMOTE_STAND_INS = PERPLEXITY | (FALLING_SCORES - ERRORS) | _set("mae mape")
"""These fall with the loss, but are seldom what is minimised."""
OBJECTIVES = _set("mse rmse msle rmsle l1 l2 huber multiclass multiclassonevsall multirmse quantile poisson")
STAND_INS = REMOTE_STAND_INS | ERRORS | LIKELIHOODS | OBJECTIVES
MAYBE_LOSSES = _set("cost objective elbo loglik likelihood")
"""A cost may be money, and an objective may be maximised."""
DOUBTS_ON_A_LOSS = _set("neg pct percent percentage reduction improvement")
"""Beside `loss` or `error`, these may turn it over."""
COEFFICIENT = _set("coef coeff coefficient")
NOT_A_CURVE = _set(
    "scale scaler scaling weight weights coef coeff coefficient lambda factor best min max std var time runtime "
    "unscaled ratio fn func function type count num threshold hp grad gradient gradients norm diff delta len length "
    "duration sec secs seconds ms reader"
)
NAMES_NO_PART = LOSS | _set(
    "total tot overall sum all epoch epochs step batch minibatch iter mean avg average running per lm full main global "
    "smooth smoothed ema moving raw current token metrics metric scalars perf charts log logs history vs iterations "
    "info learner learning default set"
)
"""Beside `loss`, these say how it was logged and not which term of it this is."""

# Series that rise.
SHARES = _set(
    "acc acc1 acc5 accuracy accuracies top1 top5 prec1 prec5 map map50 ap ap50 f1 iou miou dice auc aucpr auroc auprc "
    "hella hellaswag precision recall jaccard exact"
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
    "time times took runtime duration elapsed eta sec secs second seconds ms minutes hours speed throughput fps "
    "sps mfu flops flos tflops mem memory gpu cpu vram ram tokens samples examples images instances seen count "
    "num n size len length norm grad gradient scale scaler std var min max best patience counter momentum hp "
    "config system"
)

# Files and folders that are named for what they hold.
GENERIC = _set(
    "results result metrics progress summary log logs history trainer scalars loss losses output error model lcurve "
    "stats"
)

# Axes, the best of each sort first.
STEP_NAMES = _phrases(
    "global step, global steps, step, current steps, num updates, iter, iteration, total timesteps, steps, iters, "
    "iterations, itr, it, iter num, timesteps total, num timesteps, timesteps, timestep, updates, update, batch idx, "
    "batch, round"
)
EPOCH_NAMES = _phrases("epoch, epochs, ep, current epoch, epoch num, epoch number, epoch no")
FIT_LABELS = _set("fold run phase fit trial seed")
"""A change in one of these begins a new fit."""
NUMBERED = _set("epoch ep step iter iteration batch episode round") | FIT_LABELS
"""These may be run together with their number, as in `ep11`."""
CLOCKS = _phrases(
    "wall time, walltime, timestamp, time total s, time elapsed, elapsed, elapsed time, elapsed s, datetime, date, "
    "wall, time"
)

# Chinese, simplified and traditional, which has no spaces between its words.
_CHINESE_BY_ENGLISH = {
    "train": "训练 訓練",
    "validation": "验证 驗證 评估 評估",
    "test": "测试 測試",
    "loss": "损失 損失 损失函数 損失函數",
    "error": "误差 誤差 错误率 錯誤率",
    "accuracy": "准确率 準確率 正确率 正確率 准确度 準確度 精度",
    "precision": "精确率 精確率",
    "recall": "召回率",
    "reward": "奖励 獎勵",
    "lr": "学习率 學習率",
    "epoch": "轮 輪 轮次 輪次 轮数 輪數 周期 週期",
    "step": "步 步数 步數 步骤 步驟 迭代 次迭代 迭代次数 迭代次數 次数 次數",
    "batch": "批次",
    "mean": "平均",
    "total": "总 總 整体 整體",
    "best": "最佳 最优 最優 最好 最高 最低",
    "start": "开始 開始",
    "time": "时间 時間 耗时 耗時 用时 用時",
    "": "集 上 的 值 第 当前 當前 为 為",
}
CHINESE = {term: english for english, terms in _CHINESE_BY_ENGLISH.items() for term in terms.split()}
CHINESE_COUNTS = _set("轮 輪 轮次 輪次 步 次迭代 批次")
"""These follow their number."""
