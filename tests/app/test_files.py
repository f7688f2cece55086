import io

import numpy as np
import pandas as pd
import pytest

from app.driving import Dashboard

X = np.arange(1.0, 21)
LINE = pd.DataFrame({"dose": X, "response": 3 * X + np.sin(X)})


@pytest.fixture
def board():
    """With a file of the user's own open, so that files with the same columns keep its two models."""
    board = Dashboard().upload("line.csv", LINE)
    board.work.lineup = type(board.work.lineup).only(["linear"])
    return board.run()


def slope(board):
    return board.analysis.comparison.fits["Straight line"].slope(5)["estimate"].item()


def test_a_changed_file_of_the_same_name_gets_a_new_answer_and_keeps_the_choices(board):
    board.go("Data", "Roles and names").set("units dose", "mg")
    board.work.exclude([0])
    changed = LINE.copy()
    changed.loc[7, "response"] += 1
    board.upload("line.csv", changed)
    assert slope(board) == pytest.approx(np.polyfit(X, changed["response"], 1)[0])
    assert board.work.spec.units == {"dose": "mg"}
    assert "rows that you had excluded are back in" in board.text


def test_one_visitor_sees_nothing_of_anothers(board):
    other = Dashboard()
    assert "line.csv" in board.text
    assert "line.csv" not in other.go("Data").text
    assert list(other.work.table) == ["time", "cal"]


def test_ambiguous_dates_are_asked_about(board):
    board.upload("dates.csv", "day,sold\n" + "".join(f"{day:02}/02/2024,{day * 2 + day % 3}\n" for day in range(1, 13)))
    assert "could have the day or the month first" in board.text
    assert board.analysis is None
    answer = next(button for button in board.app.button if "day first" in button.label)
    assert board.click(answer.key).work.table["day"].max() == pd.Timestamp("2024-02-12")
    assert board.go("Data").set("read day_first", False).work.table["day"].max() == pd.Timestamp("2024-12-02")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.csv", b"", "empty"),
        ("paper.csv", b"%PDF-1.7", "is a PDF"),
        ("words.csv", b"a,b\nred,cat\nblue,dog\ngreen,hen\n", "no such pair"),
        ("cut.curvewise", b"PK\x03\x04", "damaged"),
    ],
)
def test_a_file_that_cannot_be_used_says_why_and_loses_nothing(board, name, content, cause):
    before = board.work
    assert cause in board.upload(name, content).text
    assert board.click("Go back to ` line.csv `").work is before


def test_another_sheet_can_be_chosen(board):
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        LINE.to_excel(writer, sheet_name="first", index=False)
        LINE.assign(response=-LINE["response"]).to_excel(writer, sheet_name="second", index=False)
    rising = slope(board.upload("book.xlsx", book.getvalue()))
    assert slope(board.go("Data").set("sheet", "second")) == pytest.approx(-rising)


def test_a_pasted_table_reads_like_the_file(board):
    from_file = slope(board)
    board.go("Data", "Paste").app.text_area[0].set_value(LINE.to_csv(sep="\t", index=False))
    assert slope(board.click("Use this table")) == pytest.approx(from_file)
    assert board.work.source.name == "Pasted table"


def test_the_command_lines_choices_are_taken_up_and_a_mistyped_one_is_named(tmp_path):
    LINE.to_csv(path := tmp_path / "line.csv", index=False)
    assert Dashboard(file=str(path), keywords={"y": "Dose"}).work.spec.x == "response"
    assert "Did you mean 'dose'?" in Dashboard(file=str(path), keywords={"x": "doze"}).text
