"""The data sets that ship with scikit-learn, as files for the demo."""

from askwell.formats.writers.text import write_csv


def bundled(name: str) -> bytes:
    from sklearn.datasets import load_digits, load_wine

    found = load_digits() if name == "digits" else load_wine()
    labels = [str(label) if name == "digits" else f"cultivar {label + 1}" for label in found.target]
    rows = ([*(f"{value:g}" for value in values), label] for values, label in zip(found.data, labels, strict=True))
    return "".join(write_csv([*found.feature_names, "label"], rows, for_spreadsheet=False)).encode()
