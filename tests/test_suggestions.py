"""A machine's suggestions come in by a file or the API, and never pass for people's labels."""

from tests.harness import ok


def test_only_an_admin_lets_texts_go_to_the_endpoint_and_the_trail_shows_it(admin):
    project = admin.create(use_endpoint=True, show_suggestions=True)
    assert project.get().items() >= {"use_endpoint": True, "show_suggestions": True}.items()
    project.change(use_endpoint=False, show_suggestions=False)
    assert project.join("rita", "researcher").call("PATCH", "", {"use_endpoint": True}).status_code == 403
    assert project.get().items() >= {"use_endpoint": False, "show_suggestions": False}.items()
    changes = [one for one in ok(project.call("GET", "/changes"))["results"] if "use_endpoint" in one["details"]]
    assert [(one["username"], one["details"]["use_endpoint"]["to"]) for one in changes] == [
        ("admin", False),
        ("admin", True),
    ]
