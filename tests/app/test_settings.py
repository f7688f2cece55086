import tomllib
from pathlib import Path

import pytest

from curvewise import CurvewiseError
from curvewise._app import text
from curvewise._app.launch import SCRIPT, launch
from curvewise._present.theme import DARK, LIGHT

SHIPPED = (SCRIPT.parent / ".streamlit" / "config.toml").read_text()


def test_both_ways_of_starting_have_the_same_private_settings():
    assert (Path(__file__).parents[2] / ".streamlit" / "config.toml").read_text() == SHIPPED
    settings = tomllib.loads(SHIPPED)
    assert settings["server"]["address"] == "127.0.0.1"
    assert settings["server"]["allowedHosts"] == ["localhost", "127.0.0.1"]
    assert not settings["server"]["showEmailPrompt"]
    assert not settings["browser"]["gatherUsageStats"]


def test_the_page_and_its_charts_have_one_background():
    theme = tomllib.loads(SHIPPED)["theme"]
    assert (theme["light"]["backgroundColor"], theme["dark"]["backgroundColor"]) == (LIGHT.background, DARK.background)


def test_a_missing_file_or_an_impossible_port_is_refused_before_serving(tmp_path):
    with pytest.raises(CurvewiseError, match="no file"):
        launch(tmp_path / "absent.csv")
    with pytest.raises(CurvewiseError, match="port"):
        launch(port=70_000)


@pytest.mark.parametrize(
    "name", ["a -> b", "www.a.org", "*a*", "_a_", "$a$", ":red[a]", "1. a", "a--b", "# a", "a@b.c"]
)
def test_a_label_that_markdown_would_change_goes_in_a_code_span(name):
    assert text.label(name) == f"` {name} `"


def test_plain_labels_stay_plain_and_backticks_get_a_longer_fence():
    assert text.label("fly_ash (kg/m3), 0.5%") == "fly_ash (kg/m3), 0.5%"
    assert text.label("a ``b``") == "``` a ``b`` ```"
