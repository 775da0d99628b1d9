"""Labels a file from its first 100 labels and a rule: python example.py ADDRESS TOKEN FILE.csv LABELLED.csv"""

import sys

import pandas as pd

from askwell_client import Client

address, token, path, output = sys.argv[1:]
messages = pd.read_csv(path, dtype=str, keep_default_na=False)  # or pandas itself would change NA and 007

with Client(address, token) as askwell:
    goal = {"kind": "label_all", "accuracy": 0.95}
    project = askwell.create_project("Messages", sorted(set(messages["label"])), budget=600, goal=goal)
    project.upload(messages[:100], use="seed", text_column="text", label_column="label")
    project.upload(messages[100:].drop(columns="label"))
    project.suggest("a rule", {item["id"]: "billing" for item in project.items() if "invoice" in item["text"]})
    project.wait()
    print(project.goal()["sentence"])
    labelled = project.to_pandas(rows="all")

print(labelled["label_source"].value_counts().to_dict())
labelled[["text", "label", "label_source", "confidence"]].to_csv(output, index=False)
