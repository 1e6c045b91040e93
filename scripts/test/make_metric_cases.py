#!/usr/bin/env python3
"""Rewrites testdata/metrics: seeded random inputs for gk-eval, and scikit-learn's answers.

It needs NumPy and scikit-learn 1.4 or later. The tests need only its output, in which each line of
cases.txt is gk-eval's arguments, a tab, and every metric that they should give.
"""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MinMaxScaler, StandardScaler, label_binarize, normalize

Array = Any
Case = tuple[str, dict[str, float]]

FOLDER = Path(__file__).resolve().parents[2] / "testdata" / "metrics"


def write_table(name: str, columns: dict[str, Array]) -> None:
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    (FOLDER / name).write_text("".join(",".join(map(str, row)) + "\n" for row in rows))


def numbers(key: str, values: Iterable[float]) -> str:
    return " ".join([key, *(repr(float(value)) for value in values)])


def write_model(name: str, kind: str, scaler: StandardScaler, rest: Sequence[str]) -> None:
    width = len(scaler.mean_)
    lines = ["gk-model 1", f"kind {kind}", f"columns {width + 1} named", 'label 1 "truth"']
    lines += [f'feature {column + 2} "x{column}"' for column in range(width)]
    lines += ["missing error", "scaling standard"]
    lines += [numbers("shift", scaler.mean_), numbers("scale", scaler.scale_), *rest]
    text = "\n".join(lines) + "\n"
    (FOLDER / name).write_text(f"{text}crc32 {zlib.crc32(text.encode()):08x}\n")


def features(rows: Array) -> dict[str, Array]:
    return {f"x{column}": values for column, values in enumerate(rows.T)}


def blobs(random: Any, count: int, width: int, groups: int) -> tuple[Array, Array]:
    group = random.permutation(np.arange(count) ** 2 // count * groups // count)
    rows = random.normal(size=(groups, width))[group] + random.normal(size=(count, width))
    return np.round(rows * random.uniform(1, 30, width), 1), group


def classifier_metrics(truth: Array, guess: Array, classes: Array, odds: Array) -> dict[str, float]:
    macro = {"average": "macro", "zero_division": 0}
    binary = len(classes) == 2
    is_class = label_binarize(truth, classes=classes)
    ranked = odds[:, 1:] if binary else odds
    scores = {
        "accuracy": metrics.accuracy_score(truth, guess),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, guess),
        "precision_macro": metrics.precision_score(truth, guess, **macro),
        "recall_macro": metrics.recall_score(truth, guess, **macro),
        "f1_macro": metrics.f1_score(truth, guess, **macro),
        "mcc": metrics.matthews_corrcoef(truth, guess),
        "log_loss": metrics.log_loss(truth, odds, labels=classes),
        "top5_accuracy": metrics.top_k_accuracy_score(
            truth, odds[:, 1] if binary else odds, k=5, labels=classes
        ),
        "roc_auc": metrics.roc_auc_score(truth, odds[:, 1] if binary else odds, multi_class="ovr"),
        "average_precision": metrics.average_precision_score(is_class, ranked),
    }
    if binary:
        scores["precision"] = metrics.precision_score(truth, guess, pos_label=classes[1])
        scores["recall"] = metrics.recall_score(truth, guess, pos_label=classes[1])
        scores["f1"] = metrics.f1_score(truth, guess, pos_label=classes[1])
    return scores | {"brier": metrics.brier_score_loss(truth, odds, labels=classes)}


def positive_flag(classes: Array) -> str:
    return f"--positive {classes[1]} " if len(classes) == 2 else ""


def cluster_metrics(truth: Array, cluster: Array) -> dict[str, float]:
    table = metrics.cluster.contingency_matrix(truth, cluster)
    return {
        "purity": table.max(axis=0).sum() / len(truth),
        "ari": metrics.adjusted_rand_score(truth, cluster),
        "nmi": metrics.normalized_mutual_info_score(truth, cluster),
    }


def internal_metrics(rows: Array, cluster: Array, metric: str = "euclidean") -> dict[str, float]:
    return {
        "silhouette": metrics.silhouette_score(rows, cluster, metric=metric),
        "davies_bouldin": metrics.davies_bouldin_score(rows, cluster),
        "calinski_harabasz": metrics.calinski_harabasz_score(rows, cluster),
    }


def probability_columns(random: Any, classes: Array, steps: int) -> Iterator[Case]:
    """Probabilities in a few steps, so that many tie and some are 0."""
    truth = random.choice(len(classes), 90, p=random.dirichlet(np.full(len(classes), 8)))
    leaning = random.dirichlet(np.ones(len(classes)), len(truth)) + np.eye(len(classes))[truth] / 4
    odds = random.multinomial(steps, normalize(leaning, "l1")) / steps
    guess = classes[odds.argmax(axis=1)]
    name = f"columns-{len(classes)}.csv"
    shuffled = {f"p_{classes[at]}": odds[:, at] for at in random.permutation(len(classes))}
    write_table(name, {"label": classes[truth], "prediction": guess, **shuffled})
    yield positive_flag(classes) + name, classifier_metrics(classes[truth], guess, classes, odds)


def logistic_model(random: Any, classes: Array) -> Iterator[Case]:
    rows, group = blobs(random, 400, 3, len(classes))
    scaler = StandardScaler().fit(rows[90:])
    fitted = LogisticRegression().fit(scaler.transform(rows[90:]), classes[group[90:]])
    name = f"logistic-{len(classes)}"
    weights = np.column_stack([fitted.coef_, fitted.intercept_])
    rest = ["classes " + " ".join(f'"{one}"' for one in classes), "centre 0 0 0"]
    write_model(f"{name}.gk", "logistic", scaler, rest + [numbers("weights", w) for w in weights])

    truth, seen = classes[group[:90]], scaler.transform(rows[:90])
    write_table(f"{name}.csv", {"truth": truth, **features(rows[:90])})
    yield (
        f"{positive_flag(classes)}--model {name}.gk {name}.csv",
        classifier_metrics(truth, fitted.predict(seen), classes, fitted.predict_proba(seen)),
    )


def cluster_column(random: Any) -> Iterator[Case]:
    rows, truth = blobs(random, 90, 19, 4)
    cluster = np.where(random.random(len(rows)) < 0.2, random.integers(0, 5, len(rows)), truth)
    rows[1], cluster[2] = rows[0], 9  # a duplicate, and a cluster of one
    results = {"cluster": cluster, "distance": random.integers(0, 999, len(rows))}
    write_table("clusters.csv", {"row": range(90), "label": truth, **features(rows), **results})
    for scale, seen in [
        ("none", rows),
        ("standard", StandardScaler().fit_transform(rows)),
        ("minmax", MinMaxScaler().fit_transform(rows)),
    ]:
        expected = cluster_metrics(truth, cluster) | internal_metrics(seen, cluster)
        yield f"--internal --scale {scale} clusters.csv", expected


def kmeans_models(random: Any) -> Iterator[Case]:
    rows, truth = blobs(random, 90, 3, 5)
    write_table("kmeans.csv", {"truth": truth, **features(rows)})
    scaler = StandardScaler().fit(rows[:30])
    for metric in ("euclidean", "cosine"):
        seen = normalize(scaler.transform(rows)) if metric == "cosine" else scaler.transform(rows)
        rest = [f"metric {metric}", *(numbers("centroid", row) for row in seen[:4])]
        write_model(f"{metric}.gk", "kmeans", scaler, rest)
        cluster = metrics.pairwise_distances_argmin(seen, seen[:4])
        expected = cluster_metrics(truth, cluster) | internal_metrics(seen, cluster, metric)
        yield f"--internal --model {metric}.gk kmeans.csv", expected


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    random = np.random.default_rng(4)
    cases = [
        *probability_columns(random, np.array([9, 10]), 20),
        *probability_columns(random, np.array(["ash", "elm", "oak"]), 1000),
        *probability_columns(random, np.arange(3, 12), 10),
        *logistic_model(random, np.array(["no", "yes"])),
        *logistic_model(random, np.array(list("abcdefg"))),
        *cluster_column(random),
        *kmeans_models(random),
    ]
    lines = (
        arguments + "\t" + " ".join(f"{name}={float(value)!r}" for name, value in expected.items())
        for arguments, expected in cases
    )
    (FOLDER / "cases.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
