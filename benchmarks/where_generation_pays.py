"""Real, generated and mixed questions: with the full pool, a pool of 100, and a class cut to 1%.

python -m benchmarks.where_generation_pays --data FOLDER
"""

from askwell_worker.engine.classifiers.linear import Linear
from askwell_worker.simulation.command import labelled_set, play
from benchmarks.labeller import labeller_for
from benchmarks.rare_class import RARE, SHARE, rare_f1
from benchmarks.texts import changed, experiment_for, held_out, mean_and_spread, parser_of, print_table, with_rare

STRATEGIES = ("seed-only", "random", "auto", "lm-boundary", "mixed")
SMALL = 100
BUDGETS = {"full": 110, "small": 200, "rare": 110}  # with 10 seed labels. The small pool must run out


def rare_score(experiment, run, label):
    texts, labels = labelled_set(experiment.data, run)
    project = experiment.first_project
    predicted = Linear.fit(project.embed(texts), labels, project.stats).predict(experiment.test_vectors)
    return rare_f1(experiment, predicted, label, SHARE)[0]


def main():
    parser = parser_of(__doc__, sets=["trec", "sst2"], runs=3)
    parser.add_argument("--pools", nargs="+", default=[*BUDGETS])
    parser.add_argument("--strategies", nargs="+", default=STRATEGIES)
    given, rows = parser.parse_args(), []
    for name in given.sets:
        whole = experiment_for(given, name, whole=True)
        whole = changed(whole, labeller=labeller_for(whole, name))
        whole = held_out(whole) if given.validation else whole
        pools = {"full": None, "small": whole.shuffled[:SMALL], "rare": with_rare(whole, RARE[name], SHARE)}
        for pool in given.pools:
            experiment = changed(whole, rows=pools[pool], budget=BUDGETS[pool])
            rows.append([name, pool])
            for strategy in given.strategies:
                runs = play(experiment, strategy, runs=given.runs, classifier="linear")["runs"]
                label = experiment.data.names.index(RARE[name])
                scores = [
                    rare_score(experiment, run, label) if pool == "rare" else 100 * run["curve"][-1]["accuracy"]
                    for run in runs
                ]
                rows[-1].append(mean_and_spread(scores))
    print_table(["set", "pool", *(f"`{strategy}`" for strategy in given.strategies)], rows)


if __name__ == "__main__":
    main()
