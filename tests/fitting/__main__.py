"""Fits every number of the default method, and writes screening/similarity/model.json.

python -m tests.fitting              fits the model
python -m tests.fitting --only X     fits only the stage `performed` or `sung`, on the shipped model
python -m tests.fitting --validate   cross-validates the loose alignment's weights, and writes nothing

Each stage rests on those before it. The first starts from round numbers, so the same data gives the same file.
"""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from screening.similarity.model import SHIPPED, shipped
from tests.fitting import caution, ceiling, curves, edits, grounds, performance, rarity, singing, weights
from tests.fitting.pairs import Pairs, make_pools, source_pool
from tests.fitting.start import START


def fit(threads):
    melodies, background = rarity.free_melodies(), grounds.background()
    rarity.write_prior(melodies)
    model = replace(START, listener=rarity.fit_listener(melodies, START.listener))
    model = replace(model, edits=edits.fit_edits(model, [background, grounds.style("oneills")], threads))
    pools = make_pools(model, background, threads)
    pools += [source_pool(background, window, model) for window in background.queries("borrowings")]
    model = replace(model, weights=weights.fit_weights(model, pools, threads))
    pairs = Pairs(pools, list(threads.map(lambda pool: pool.measures(model), pools)))
    model = curves.fit_terms_and_curves(model, pairs)
    model = replace(model, scan=ceiling.fit_scan(model, pairs, threads))
    scans = np.concatenate(list(threads.map(lambda pool: pool.scans(model), pools)), axis=1)
    model = replace(model, ceiling=ceiling.fit_ceiling(model, pairs, scans))
    model = caution.fit_cautions(caution.with_shifts(model, background), caution.contests(model, threads))
    return sung(performed(model, threads), threads)


def performed(model, threads):
    return performance.fit_performance(replace(model, performance=START.performance), grounds.background(), threads)


def sung(model, threads):
    start = replace(model, singing=START.singing, produced=START.produced, sung_caution=START.sung_caution)
    return singing.fit_singing(start, grounds.background(), threads)


def validate(threads):
    """Two folds by group. Each query is ranked by the loose alignment alone, with the other fold's weights."""
    model = replace(START, listener=shipped().listener, edits=shipped().edits)
    pools = make_pools(model, grounds.background(), threads, grounds.LABELLED)
    folds = [weights.fit_weights(model, [pool for pool in pools if pool.fold != fold], threads) for fold in (0, 1)]
    results = list(threads.map(lambda p: weights.ranking(p, weights.loose_bits(model, folds[p.fold], p)), pools))
    for name in weights.SHARES:
        first, top_ten, average = np.mean([r for r, p in zip(results, pools, strict=True) if p.set == name], axis=0)
        print(f"{name:9} first {first:.3f}  top ten {top_ten:.3f}  MAP {average:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--validate", action="store_true")
    parser.add_argument("--only", choices=(stages := {"performed": performed, "sung": sung}))
    asked = parser.parse_args()
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        if asked.validate:
            return validate(threads)
        model = replace(
            stages[asked.only](shipped(), threads) if asked.only else fit(threads), version=shipped().version
        )
    if model != shipped():
        model = replace(model, version=model.version + 1)
        SHIPPED.write_text(model.encode())
    return print(f"The model is {model.name}{', as before' if model == shipped() else ''}.")


if __name__ == "__main__":
    main()
