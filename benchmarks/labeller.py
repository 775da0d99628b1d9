"""Who answers for generated sentences in a benchmark: a DistilBERT, which shares no encoder with the classifier."""

from askwell.parameters import Parameters
from askwell_worker.engine.finetuning.training import FineTuner

SST2_LABELLER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SEEN = 5000  # texts in training, at least. A smaller file gets several epochs


def labeller_for(experiment, name):
    """A model's name or folder. Except for SST-2 it is fine-tuned here, once, on all of the pool's labels."""
    if name == "sst2":
        return SST2_LABELLER
    data = experiment.data
    folder = experiment.cache.folder / f"labeller-{name}-{len(data.names)}"
    if not folder.exists():
        parameters = Parameters(finetune_epochs=-(-SEEN // len(data.labels)), finetune_rate=1e-4)
        loop = FineTuner(data.contents, data.labels, data.names, "tfidf", None, parameters, seed=0, device="cpu")
        while loop.progress < 1:
            loop.step()
        right = loop.classifier.scores(data.test_contents).argmax(axis=1) == data.test_labels
        print(f"The labeller of {name} is right on {right.mean():.1%} of the test file.", flush=True)
        loop.classifier.save(folder)
    return str(folder)
