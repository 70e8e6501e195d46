"""Folds by source. Copies of one recipe share a fold, or a model would be tested on what it was fitted on."""

from collections import defaultdict
from collections.abc import Iterable

from numpy.random import Generator

FOLDS = 5
SHARED_RECIPES = {
    "GPT-2, as in llm.c and nanoGPT": (
        "amityadav1/GPT2",
        "Bensmail-anis/developing-gpt2-124M-from-scratch",
        "CeciliaGuo331/nano-gpt",
        "HectorFCardenas/llm.c",
        "KellerJordan/modded-nanogpt",
        "SiddanthEmani/GPT-2-124M-CUDA",
    ),
    "ImageNet, as in DeiT": (
        "JER-ry/CF-ViT",
        "lewandofskee/MobileMamba",
        "Meituan-AutoML/Twins",
        "suous/RecNeXt",
        "suous/RepNeXt",
        "THU-MIG/lsnet",
        "THU-MIG/RepViT",
        "xiaolai-sqlai/mobilenetv3",
    ),
    "YOLO on COCO": ("LilianHollard/LeYOLO", "sunsmarterjie/yolov12", "THU-MIG/yolov10"),
    "masked autoencoders": ("matteorossil/mae_ssl", "samxu29/mae"),
    "VGG6 on CIFAR-10": ("cs24m505/vgg6_cifar", "tvdcoder/VGG6-on-CIFAR-10-"),
    "dumps of the same model cards": ("saranscript/huggingface-models", "Wenxin-Jiang/CS577-NLP"),
}
"""Found by comparing every curve with those of every other source, and from what the sources train."""


def _group_of(source: str) -> str:
    """Its recipe, or else its owner."""
    owner = source.partition("/")[0]
    return next((recipe for recipe, sources in SHARED_RECIPES.items() if source in sources), owner)


def assign_folds(rng: Generator, sources: Iterable[str]) -> dict[str, int]:
    """Each group, the largest first, goes to the fold that has the fewest sources."""
    by_group = defaultdict(list)
    for source in sorted(set(sources)):
        by_group[_group_of(source)].append(source)
    groups = list(by_group.values())
    shuffled = [groups[place] for place in rng.permutation(len(groups))]
    sizes = [0] * FOLDS
    fold_of: dict[str, int] = {}
    for group in sorted(shuffled, key=len, reverse=True):
        fold = sizes.index(min(sizes))
        sizes[fold] += len(group)
        fold_of |= dict.fromkeys(group, fold)
    return fold_of
