"""The routes of the pages. A handler checks access, calls a service and renders a template."""

from askwell.pages import (
    accounts,
    budget,
    endpoint,
    explanations,
    exports,
    files,
    goals,
    item_list,
    items,
    labels,
    likely_errors,
    models,
    overview,
    papers,
    progress,
    projects,
    quality,
    review,
    single_sign_on,
    suggestions,
    themes,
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
        files,
        goals,
        item_list,
        items,
        labels,
        likely_errors,
        models,
        overview,
        papers,
        progress,
        quality,
        review,
        single_sign_on,
        suggestions,
        themes,
        trail,
    )
]
