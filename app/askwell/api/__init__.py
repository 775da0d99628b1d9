"""The routes of the HTTP API. A handler checks access, calls a service and shapes the reply."""

from askwell.api import (
    accounts,
    budget,
    endpoint,
    exports,
    goals,
    items,
    models,
    papers,
    progress,
    projects,
    quality,
    review,
    status,
    suggestions,
    themes,
    trail,
)

OTHER_ROUTERS = [
    module.router
    for module in (
        accounts,
        budget,
        endpoint,
        exports,
        goals,
        items,
        models,
        papers,
        progress,
        projects,
        quality,
        review,
        status,
        suggestions,
        themes,
        trail,
    )
]
