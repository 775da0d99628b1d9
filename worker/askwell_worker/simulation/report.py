"""The runs of each strategy, summed up as a table and a plot."""

from collections import Counter
from pathlib import Path
from statistics import fmean, pstdev
from typing import Any

from rich.console import Console
from rich.table import Table

_ENDINGS = {"generator_exhausted": "the generator was exhausted", "pool_used_up": "the pool was used up"}


def _mean_point(runs: list[dict[str, Any]], spent: int) -> dict[str, float]:
    """A run that ended short counts with its last score."""
    points = [next((p for p in reversed(run["curve"]) if p["spent"] <= spent), run["curve"][0]) for run in runs]
    means = {name: fmean(point[name] for point in points) for name in points[0]}
    return means | {"spent": spent, "std": pstdev(point["accuracy"] for point in points)}


def summary(strategy: str, runs: list[dict[str, Any]], *, end_only: bool) -> dict[str, Any]:
    queries = [query for run in runs for query in run["queries"]]
    generated = sum((Counter(run["generated"]) for run in runs), Counter[str]())
    spents = sorted({point["spent"] for run in runs for point in run["curve"]})
    return {
        "strategy": strategy,
        "curve": [_mean_point(runs, spent) for spent in (spents[-1:] if end_only else spents)],
        "rejected": sum(query["labels"] is None for query in queries) / max(1, len(queries)),
        "duplicates": (generated["copy"] + generated["repeat"]) / max(1, generated.total()),
        "seconds_per_query": sum(run["seconds"] for run in runs) / max(1, len(queries)),
        "runs": runs,
    }


def short_runs(results: list[dict[str, Any]]) -> list[str]:
    return [
        f"{result['strategy']}, run {number}, ended at {run['curve'][-1]['spent']}: {_ENDINGS[run['ended_short']]}."
        for result in results
        for number, run in enumerate(result["runs"], 1)
        if run["ended_short"]
    ]


def print_table(results: list[dict[str, Any]]) -> None:
    f1_names = [name for name in ("macro_f1", "micro_f1") if name in results[0]["curve"][-1]]
    f1_titles = [name.replace("_f1", "-F1") for name in f1_names]
    table = Table("strategy", "spent", "accuracy", *f1_titles, "rejected", "duplicates", "s / query", box=None)
    table.columns[0].no_wrap = True
    for result in results:
        end = result["curve"][-1]
        scores = (
            f"{100 * end['accuracy']:.1f} ± {100 * end['std']:.1f}",
            *(f"{100 * end[name]:.1f}" for name in f1_names),
        )
        shares = (f"{result['rejected']:.1%}", f"{result['duplicates']:.1%}")
        table.add_row(result["strategy"], str(end["spent"]), *scores, *shares, f"{result['seconds_per_query']:.4f}")
    Console().print(table)


def print_goal_table(results: list[dict[str, Any]], items: int) -> None:
    table = Table("strategy", "run", "reached", "spent", "share of the file", "achieved", box=None)
    for result in results:
        for number, goal in enumerate((run["goal"] for run in result["runs"]), 1):
            figures = (str(goal["spent"]), f"{goal['spent'] / items:.1%}", f"{goal['achieved']:.1%}")
            table.add_row(result["strategy"], str(number), "yes" if goal["reached"] else "no", *figures)
    Console().print(table)


def draw(curves: dict[str, list[dict[str, float]]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.2), dpi=130, layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        spent, mean, spread = ([point[key] for point in curve] for key in ("spent", "accuracy", "std"))
        if len(curve) == 1:
            axes.errorbar(spent, mean, spread, marker="o", capsize=4, label=name)
        else:
            (line,) = axes.plot(spent, mean, label=name)
            low, high = ([m + side * s for m, s in zip(mean, spread, strict=True)] for side in (-1, 1))
            axes.fill_between(spent, low, high, color=line.get_color(), alpha=0.12, linewidth=0)
    axes.set(xlabel="Answers, with the seed", ylabel="Test accuracy, ± one standard deviation")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path)
