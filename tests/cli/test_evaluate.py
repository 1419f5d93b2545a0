from pathlib import Path

ROWS = "text,label\nmy parcel is late,shipping\n\nwhere is my parcel,billing\nhello,refund\nno label,\n"


def test_errors_are_given_by_line_and_unseen_labels_are_listed(cli, ticket_model):
    result = cli("evaluate", ticket_model, "a.csv", "--json", a_csv=ROWS)
    scores = result.json
    assert (scores["rows"], scores["accuracy"], scores["unseen"]) == (3, 1 / 3, {"refund": 1})
    assert [(row["line"], row["input"]) for row in scores["disagreements"]] == [(4, "where is my parcel")]
    assert "1 row with no label" in result.err


def test_the_report_and_its_plot(cli, ticket_model):
    text = cli("evaluate", ticket_model, "-", "--plot", "p.svg", stdin=ROWS).out
    for part in ("33.33%", "Unseen labels count as 1 error", "Never predicted", "line 4: labelled billing"):
        assert part in text
    assert "<svg" in Path("p.svg").read_text()


def test_a_file_with_none_of_the_models_labels_is_refused(cli, ticket_model):
    assert (
        'none of these labels ("0", "1")'
        in cli("evaluate", ticket_model, "a.csv", a_csv="text,label\na,0\nb,1\n").error
    )


def test_the_label_column_may_have_another_name(cli, ticket_model):
    rows = "first,text,second\nbilling,where is my parcel,shipping\n"
    assert (
        "Pass --label"
        in cli("evaluate", ticket_model, "a.csv", a_csv=rows.replace("billing", "shipping")).error
    )
    assert (
        cli("evaluate", ticket_model, "a.csv", "--label", "second", "--json", a_csv=rows).json["accuracy"]
        == 1
    )
