"""Records of papers: matching them, undoing a match, RIS out, and the PRISMA counts."""

import pytest
import rispy

from askwell.formats.paper_fields import paper_fields
from askwell.formats.paper_keys import normal_doi
from askwell.papers import matching
from askwell.upkeep.checks import problems
from tests.harness import as_csv, ok
from tests.papers import (
    ABSTRACT,
    DOI,
    EMBASE,
    OTHER_ABSTRACT,
    PUBMED,
    SCOPUS,
    TITLE,
    WEB_OF_SCIENCE,
    others,
    ris,
)


def counts(run):
    return run["added"], run["duplicates"], run["matched"]


def texts(project):
    return sorted(item["text"] for item in project.results("/items"))


def matches(project, **query):
    found = project.results("/matches", **query)
    return [[(record["file"], record["row"], record["reason"]) for record in match["records"]] for match in found]


def undo(project, run, row):
    return project.person.call("DELETE", f"/imports/{run['id']}/matches/{row}")


def remove(project, run):
    ok(project.person.call("DELETE", f"/imports/{run['id']}"))
    project.person.installation.settle()


def assert_sound(site, project):
    assert list(problems(site.settings, site.database)) == []
    status = project.get("/status")
    assert status["items"] == status["embedded"] == len(texts(project))
    assert status["items"] == sum(run["added"] for run in project.results("/imports"))
    assert status["errors"] == []


@pytest.mark.parametrize(
    "written",
    [
        "https://doi.org/10.1000/KETTLE(19)7",
        "http://dx.doi.org/10.1000%2Fkettle%2819%297?via=ihub",
        "https://doi-org.library.example/10.1000/kettle(19)7",
        "DOI: 10.1000/kettle(19)7.",
        "10.1000/kettle(19)7 [doi]",
    ],
)
def test_a_doi_is_the_same_however_it_is_written(written):
    assert normal_doi(written) == DOI


@pytest.mark.parametrize(
    ("columns", "text_columns", "is_bibliographic"),
    [
        (["title", "abstract", "label"], ["title", "abstract"], True),
        (["PMID", "Title", "Authors"], ["Title"], True),
        (["Article Title", "Source Title", "Publication Year"], ["Article Title"], True),
        (["title", "body", "author", "date"], ["title", "body"], False),
        (["title", "author", "year", "publisher"], ["title"], False),
        (["doi", "title", "abstract", "sentence"], ["sentence"], False),
        (["doi", "title", "sentence"], ["title", "sentence"], False),
        (["doi", "title", "citations"], [], False),
    ],
)
def test_only_files_whose_items_are_whole_papers_are_bibliographic(columns, text_columns, is_bibliographic):
    assert bool(paper_fields(columns, text_columns)) == is_bibliographic


def test_which_records_are_one_paper(admin):
    same = [
        ({"TI": "Łódź kettles and their <i>hard</i> water"}, {"TI": "LODZ KETTLES AND THEIR HARD WATER."}),
        ({"TI": "Rust &amp; CO<inf>2</inf> in old urns"}, {"TI": "Rust & CO₂ in old urns. [Review] [12 refs]"}),
        ({"TI": "[Steam of small pots]."}, {"TI": "Steam of small pots [Der Dampf von kleinen Töpfen]"}),
        ({"TI": "电热水壶水垢的形成与清除"}, {"TI": "电热水壶水垢的形成与清除。"}),
        ({"TI": "Online first, printed later", "PY": "2019"}, {"TI": "Online First, Printed Later", "PY": "2020///"}),
        ({"TI": "Lids", "AB": ABSTRACT}, {"TI": "LIDS", "AB": ABSTRACT}),
        ({"TI": "Tee", "DO": "10.1000/tea", "PY": "1999"}, {"TI": "Tea", "UR": "https://doi.org/10.1000/TEA"}),
        ({"TI": "Eau", "DO": "10.1000/w", "SP": "1,200"}, {"TI": "Water", "DO": "10.1000/w", "SP": "1200-9"}),
        ({"TI": "Cups", "AN": "77", "DB": "MEDLINE"}, {"TI": "Mugs", "UR": "https://pubmed.ncbi.nlm.nih.gov/77/"}),
    ]
    different = [
        ({"TI": "Copper spout preprint", "DO": "10.1000/a"}, {"TI": "Copper spout preprint", "DO": "10.1000/b"}),
        ({"TI": "Yearly kettle sales figures", "PY": "2001"}, {"TI": "Yearly Kettle Sales Figures", "PY": "2009"}),
        ({"TI": "Editorial", "DO": "10.1000/c"}, {"TI": "Editorial", "DO": "10.1000/d"}),
        ({"TI": "Reply", "PY": "2019"}, {"TI": "REPLY", "PY": "2019"}),
        ({"TI": "Response to the letter to the editor"}, {"TI": "Response to the Letter to the Editor."}),
        ({"TI": "Whistles of steel kettles [Part 1]"}, {"TI": "Whistles of steel kettles [Part 2]"}),
        ({"TI": "Kettle firmware written in C"}, {"TI": "Kettle firmware written in C++"}),
        ({"TI": "Heat loss at home", "AB": ABSTRACT}, {"TI": "Heat loss at home", "AB": OTHER_ABSTRACT}),
        ({"TI": "Urns", "DO": "10.1000/s", "SP": "S1"}, {"TI": "Pots", "DO": "10.1000/s", "SP": "S9"}),
        ({"TI": "Jugs", "AN": "78", "DB": "Embase"}, {"TI": "Vats", "AN": "78", "DB": "PsycINFO"}),
    ]
    project = admin.create()
    run = project.load(ris(*(record for pair in same + different for record in pair)), "search.ris")
    assert [[row for _, row, _ in match] for match in matches(project)] == [
        [at + 1, at + 2] for at in range(0, 2 * len(same), 2)
    ]
    assert counts(run) == (len(same) + 2 * len(different), len(same), len(same))


def test_a_record_with_no_doi_does_not_join_two_that_differ(admin):
    project = admin.create()
    records = ({"TI": TITLE, "DO": "10.1000/a"}, {"TI": TITLE.upper()}, {"TI": TITLE.lower(), "DO": "10.1000/b"})
    assert counts(project.load(ris(*records), "a.ris")) == (2, 1, 1)


def test_a_paper_from_four_databases_is_asked_about_once(site, admin):
    project = admin.create()
    files = {"embase.ris": ris(EMBASE), "pubmed.nbib": PUBMED, "scopus.csv": SCOPUS, "wos.txt": WEB_OF_SCIENCE}
    runs = [project.load(content, name) for name, content in files.items()]
    assert [*map(counts, runs)] == [(1, 0, 0), (0, 1, 1), (0, 1, 1), (0, 1, 1)]
    assert matches(project) == [
        [("embase.ris", 1, None), ("pubmed.nbib", 1, "doi"), ("scopus.csv", 2, "pmid"), ("wos.txt", 2, "title")]
    ]
    ok(project.answer(project.task()))
    assert project.next()["state"] == "finished"
    assert [(row["source_file"], row["label"]) for row in project.export(rows="source")] == [
        (name, "yes") for name in files
    ]
    page = admin.sign_in().get(f"{project.path}/data").text
    assert page.count("1 record matched to the same paper") == 3
    assert_sound(site, project)


def test_each_database_gives_its_title_and_abstract_unless_the_project_chose_titles(admin):
    titles = as_csv([(7, "Spouts of tin kettles")], ("PMID", "Title"))
    table = as_csv([(TITLE, ABSTRACT, DOI)], ("Article Title", "Abstract", "DOI"))
    project = admin.create()
    project.load(titles, text_column="Title")
    runs = [project.load(table), project.load(WEB_OF_SCIENCE, "wos.txt")]
    assert [(run["text_columns"], run["warnings"]) for run in runs] == [
        (["Article Title", "Abstract"], []),
        (["TI", "AB"], []),
    ]
    by_title = admin.create()
    by_title.load(SCOPUS, text_column="Title")
    assert by_title.load(PUBMED, "pubmed.nbib")["text_columns"] == ["title"]


def test_issues_with_one_title_stay_apart(admin):
    project = admin.create()
    rows = [("The kettle does not boil", ABSTRACT), ("The Kettle Does Not Boil", ABSTRACT)]
    assert counts(project.load(as_csv([*rows, rows[0]], ("title", "body")))) == (2, 1, None)
    assert matches(project) == []
    assert project.call("GET", "/export", params={"format": "ris"}).json()["code"] == "no_papers"
    assert "RIS" not in admin.sign_in().get(f"{project.path}/export").text


def test_the_record_with_an_abstract_is_shown_unless_people_have_seen_the_other(site, admin):
    project = admin.create()
    bare = [{"TI": f"Kettle spouts, trial {at}"} for at in range(3)]
    full = [record | {"AB": ABSTRACT} for record in bare]
    first = project.load(ris(*bare, full[0]), "titles.ris")
    ok(project.rule(project.item(bare[1]["TI"])["id"], "yes"))
    second = project.load(ris(*full[1:]), "abstracts.ris")
    assert (counts(first), counts(second)) == ((3, 1, 1), (0, 2, 2))
    assert texts(project) == [f"{bare[0]['TI']}\n{ABSTRACT}", bare[1]["TI"], f"{bare[2]['TI']}\n{ABSTRACT}"]
    assert_sound(site, project)

    remove(project, second)
    assert texts(project) == [f"{bare[0]['TI']}\n{ABSTRACT}", bare[1]["TI"], bare[2]["TI"]]
    assert_sound(site, project)
    assert counts(project.load(ris(*full[1:]), "abstracts.ris")) == (0, 2, 2)
    remove(project, first)
    assert len(texts(project)) == 2
    assert [row["source_file"] for row in project.export()] == ["abstracts.ris"]
    assert_sound(site, project)


def test_an_undone_match_is_an_item_of_its_own_and_stays_so(site, admin):
    project = admin.create()
    first = project.load(ris(EMBASE), "embase.ris")
    second = project.load(PUBMED, "pubmed.nbib")
    ok(project.answer(project.task(), "yes"))
    assert undo(project, first, 1).json()["code"] == "not_matched"
    item_id = ok(undo(project, second, 1))["item_id"]
    assert undo(project, second, 1).json()["code"] == "not_matched"
    site.settle()
    assert (matches(project), counts(project.finished(second["id"]))) == ([], (1, 0, 0))
    assert_sound(site, project)
    task = project.task()
    assert task["item"]["text"].startswith("[Scale in electric kettles")
    ok(project.answer(task, "no"))

    project.load(PUBMED + "OWN - NLM\n", "pubmed again.nbib")
    project.load(ris(EMBASE), "embase.ris")
    assert {row["source_file"]: (row["label"], row["item_id"] == item_id) for row in project.export(rows="source")} == {
        "embase.ris": ("yes", False),
        "pubmed.nbib": ("no", True),
        "pubmed again.nbib": ("no", True),
    }
    assert "match undone" in [change["action"] for change in project.results("/changes")]


def test_two_records_with_the_same_text_can_be_parted(site, admin):
    project = admin.create()
    run = project.load(ris(*({"TI": "Editorial", "AU": name} for name in ("Ames", "Bose", "Ames", "Bose"))), "a.ris")
    assert [reason for _, _, reason in matches(project)[0]] == [None, "text", "identical", "text"]
    assert undo(project, run, 3).status_code == 409
    ok(undo(project, run, 4))
    site.settle()
    assert [[row for _, row, _ in match] for match in matches(project)] == [[1, 3], [2, 4]]
    assert_sound(site, project)


@pytest.mark.parametrize(("use", "spent"), [("seed", 1), ("test", 0)])
def test_a_files_label_reaches_the_matched_paper_and_leaves_with_its_row(site, admin, use, spent):
    project = admin.create(charge_seed=True)
    project.load(ris(EMBASE), "embase.ris")
    known = project.load(as_csv([(TITLE.upper(), DOI, "yes")], ("title", "doi", "label")), use=use)

    def labels():
        return {item["text"]: (item["label"], item["use"]) for item in project.results("/items", use=use)}

    assert labels() == {f"{TITLE}\n{ABSTRACT}": ("yes", use)}
    ok(undo(project, known, 2))
    site.settle()
    assert labels() == {TITLE.upper(): ("yes", use)}
    assert project.task()["item"]["text"] == f"{TITLE}\n{ABSTRACT}"
    assert project.get("/budget")["spent"] == spent
    assert list(problems(site.settings, site.database)) == []


def test_too_many_records_are_imported_unmatched_with_a_warning(admin, monkeypatch):
    monkeypatch.setattr(matching, "MAX_RECORDS", 2)
    run = admin.create().load(ris(EMBASE, EMBASE | {"TI": TITLE.upper()}, *others(1)), "a.ris")
    assert (run["added"], run["warnings"]) == (3, [matching.TOO_MANY])


def test_ris_comes_back_whole_with_one_record_a_paper(admin):
    project = admin.create()
    project.load(PUBMED, "pubmed.nbib")
    project.load(ris(EMBASE, *others(2)), "embase.ris")
    finds, pot, _ = project.results("/items", q="kettles") + project.results("/items", q="Teapot")
    ok(project.rule(finds["id"], "yes"))
    ok(project.rule(pot["id"], "no"))
    written = project.download("ris", label="yes").decode()
    assert written.replace("\r\n", "\n") == ris(EMBASE | {"N1": ["Cited by 3", "Askwell label: yes"]}) + "\n"
    assert project.get("/export/count?format=ris&rows=all") == {"rows": 3}
    everything = project.download("ris", rows="all")
    notes = sorted(record["notes"][-1] for record in rispy.loads(everything.decode()))
    assert notes == ["Askwell label: no", "Askwell label: yes", "Askwell status: unlabelled"]

    again = admin.create(name="Again")
    assert counts(again.load(everything, "all.ris")) == (3, 0, 0)
    assert b"Askwell label" not in again.download("ris", rows="all")
    assert counts(project.load(everything, "all.ris")) == (0, 3, 3)


def test_other_records_are_mapped_to_ris_and_no_text_breaks_one(admin):
    project = admin.create(["yes\nER  - ", "no"])
    project.load(PUBMED, "pubmed.nbib")
    broken = "A title\r\nER  - \nTY  - BOOK\u2028AU  - Nobody"
    header = ("Title", "Abstract", "Authors", "DOI", "Document Type")
    project.load(as_csv([(broken, ABSTRACT, "Ames A.; Bose R.", "doi:10.1000/X", "Conference paper")], header))
    for item in project.results("/items"):
        ok(project.rule(item["id"], "yes\nER  - "))
    from_pubmed, from_table = rispy.loads(project.download("ris").decode())
    assert from_pubmed == {
        "type_of_reference": "JOUR",
        "authors": ["Ahlberg, Karin", "Bose, Rahul"],
        "title": "[Scale in electric kettles: a beta-test of two descalers].",
        "abstract": f"BACKGROUND: {ABSTRACT}",
        "secondary_title": "Journal of Kettles",
        **{"volume": "12", "number": "3", "year": "2019", "start_page": "101", "end_page": "9", "doi": DOI},
        "keywords": ["Limescale"],
        "accession_number": "31000001",
        "name_of_database": "PubMed",
        "notes": ["Askwell label: yes ER  -"],
    }
    assert from_table["title"] == "A title ER  -  TY  - BOOK AU  - Nobody"
    assert (from_table["type_of_reference"], from_table["doi"]) == ("CONF", "10.1000/x")
    assert from_table["authors"] == ["Ames A.", "Bose R."]


def test_the_prisma_counts_add_up(admin):
    project = admin.create(overlap=2)
    project.load(ris(EMBASE, *others(8), {"AU": "No title"}), "embase.ris")
    for _ in range(2):
        project.load(PUBMED, "pubmed.nbib")
    project.load(as_csv([("Teapot", "10.1000/pot7", "no")], ("title", "doi", "label")), use="test")
    second = project.join("second")
    for first_label, second_label in [("yes", "yes"), ("no", "no"), ("no", "no"), (None, None), ("yes", "no")]:
        ok(project.answer(project.task(), first_label))
        ok(second.answer(second.task(), second_label))
    ok(project.answer(project.task(), "yes"))

    assert project.call("GET", "/prisma").json()["code"] == "choose_label"
    project.change(focus_label="yes")
    found = project.get("/prisma")
    assert [(file["file"], file["records"]) for file in found.pop("files")] == [("embase.ris", 10), ("pubmed.nbib", 1)]
    assert found == {
        **{"label": "yes", "identified": 11, "duplicates": 1, "unusable": 1, "test_items": 1, "not_screened": 2},
        **{"screened": 6, "excluded": 2, "rejected": 1, "pending": 1, "disputed": 1, "included": 1},
    }
    assert project.get("/prisma?label=no")["included"] == 2
