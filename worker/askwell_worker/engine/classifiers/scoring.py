from sklearn.metrics import accuracy_score, f1_score

from askwell_worker.engine.arrays import Labels


def scores_of(truth: Labels, predicted: Labels) -> dict[str, float]:
    return {
        "accuracy": float(accuracy_score(truth, predicted)),
        "macro_f1": float(f1_score(truth, predicted, average="macro", zero_division=0)),
    }
