"""The routes of the pages. A handler checks access, calls a service and renders a template."""

from askwell.pages import (
    accounts,
    budget,
    endpoint,
    explanations,
    exports,
    goals,
    items,
    labels,
    models,
    no_file,
    overview,
    papers,
    progress,
    projects,
    quality,
    review,
    single_sign_on,
    suggestions,
    trail,
)

OTHER_ROUTERS = [
    module.router
    for module in (
        projects,
        accounts,
        budget,
        endpoint,
        explanations,
        exports,
        goals,
        items,
        labels,
        models,
        no_file,
        overview,
        papers,
        progress,
        quality,
        review,
        single_sign_on,
        suggestions,
        trail,
    )
]
