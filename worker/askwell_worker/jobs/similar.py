"""The items that are nearest to one item, or to the average of a label's."""

from typing import Any

import numpy as np

from askwell.errors import Conflict
from askwell.monitoring.tables import Job
from askwell_worker.engine.arrays import nearest
from askwell_worker.jobs.snapshot import take_snapshot
from askwell_worker.jobs.workshop import Workshop

FOUND = 500


def similar(workshop: Workshop, job: Job) -> dict[str, Any]:
    snapshot = take_snapshot(workshop, job.project_id)
    embedded, (ids, labels) = snapshot.embedded, snapshot.training.T
    own = embedded.known_rows(
        [job.params["item_id"]] if job.params["item_id"] else ids[labels == job.params["label_id"]]
    )
    if not len(own):
        raise Conflict("not_embedded", "There is nothing to compare with yet. Its items may still have to be embedded.")
    asked = embedded.known_rows(np.union1d(ids, [q.item_id for q in snapshot.queries if not q.unasked]))
    among = np.setdiff1d(asked if job.params["asked"] else np.append(asked, snapshot.corpus), own)
    return {
        "item_ids": embedded.ids[nearest(embedded.vectors, among, embedded.vectors[own].mean(axis=0), FOUND)].tolist()
    }
