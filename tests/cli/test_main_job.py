import csv
import os
from pathlib import Path

import pytest
from PIL import Image

from nuscope.cli import _refuse_namesake, main
from nuscope.model.errors import Refused


def test_analyze_with_figure_and_table(sem, identity, cli):
    before, figure, table = sem.read_bytes(), sem.with_name("f.png"), sem.with_name("t.csv")
    code, answer = cli(
        "analyze",
        sem,
        "particles",
        "--no-separate",
        "--min-area-nm2",
        9,
        "--figure",
        figure,
        "--table",
        table,
    )
    assert (code, answer["input_status"], answer["rows"]) == (0, "unsealed", 20)
    assert cli("verify", answer["file"])[1]["status"] == "trusted"
    assert cli("history", answer["file"])[1]["steps"][-1]["params"]["separate"] is False
    assert len(list(csv.DictReader(table.read_text().splitlines()))) == 20
    with Image.open(figure) as picture:
        assert picture.width > 1000
    assert sem.read_bytes() == before


def test_the_input_is_never_an_output(sem, cli):
    sealed = cli("convert", sem, sem.with_name("a.h5"))[1]["file"]
    code, answer = cli("analyze", sealed, "particles", "--out", sealed, "--overwrite")
    assert code == 2 and "is the input" in answer["message"]


def test_help_comes_from_the_declaration(capsys):
    assert main(["analyze", "particles", "--help"]) == 0
    assert "--min-area-nm2" in capsys.readouterr().out


def test_demo_leaves_the_users_keys_alone(tmp_path, home, cli):
    code, answer = cli("demo", tmp_path / "demo")
    assert (code, answer["status"], os.listdir(home)) == (0, "trusted", [])
    assert Path(answer["figure"]).exists()


def test_an_environment_shared_with_the_namesake_is_refused(tmp_path):
    (tmp_path / "nuscope_skills-0.1.0.dist-info").mkdir()
    _refuse_namesake(tmp_path)
    (tmp_path / "nuscope-0.5.0.dist-info").mkdir()
    with pytest.raises(Refused, match="environment of its own"):
        _refuse_namesake(tmp_path)


def test_swapped_arguments_are_put_right(cli):
    assert "nuscope analyze a.tif particles" in cli("analyze", "particles", "a.tif")[1]["remedy"]
