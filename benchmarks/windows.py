"""Accuracy on windows, with defaults and within 16 kB, beside MiniRocket. Each set has its published split.

python benchmarks/windows.py [NAME ...]    # needs aeon, which holds the data
"""

import time

from common import OPTIONS  # isort: skip

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier
from aeon.datasets import load_classification

import sengi as sg

FIVE = ["GunPoint", "ItalyPowerDemand", "ArrowHead", "BasicMotions", "OSULeaf"]
OTHERS = ["JapaneseVowels", "PickupGestureWiimoteZ", "ACSF1"]
SEEDS = range(3)


def padded(recordings, steps):
    """MiniRocket takes one length alone."""
    return np.array([np.pad(x, ((0, 0), (0, steps - x.shape[1])), "edge") for x in recordings])


def scores(name, seed):
    """The accuracy of sengi, of sengi within 16 kB and of MiniRocket. Then the seconds that sengi takes for both."""
    (X, y), (new, truth) = (
        load_classification(name, split, load_equal_length=False) for split in ("train", "test")
    )
    start = time.process_time()
    small = sg.Classifier(max_bytes=16_384, random_state=seed).fit([x.T for x in X], y)
    seconds, steps = time.process_time() - start, max(x.shape[1] for x in (*X, *new))
    peer = MiniRocketClassifier(random_state=seed).fit(padded(X, steps), y).score(padded(new, steps), truth)
    return *(model.score([x.T for x in new], truth) for model in (small.full_, small)), peer, seconds


def main():
    print(f"{'':24}   sengi   16 kB  MiniRocket  seconds")
    for names in [OPTIONS.only] if OPTIONS.only else [FIVE, OTHERS]:
        rows = {name: np.mean([scores(name, seed) for seed in SEEDS], axis=0) for name in names}
        for name, row in (rows | {"mean": np.mean(list(rows.values()), axis=0)}).items():
            print("{:24}{:8.3f}{:8.3f}{:12.3f}{:9.1f}".format(name, *row), flush=True)


if __name__ == "__main__":
    main()
