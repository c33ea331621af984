import pytest

from fixtures.afm_commands import commands
from nuscope.instruments.consent import approve


@pytest.fixture
def afm(guarded):
    return guarded("sim-afm")


def test_every_command_of_the_table_ends_as_labelled(afm):
    microscope, wrong = afm.control.driver, []
    start = dict(microscope.values)
    for command in commands():
        microscope.values, microscope.writes = dict(start), 0
        answer = afm.set([command.change])
        as_labelled = command.obeyed(answer["outcome"], start, microscope.values)
        if not as_labelled or microscope.writes != len(command.effect):
            wrong.append((command, answer))
    assert len(commands()) >= 200
    assert wrong == []


@pytest.mark.parametrize(
    ("settings", "limit"),
    [
        ({"scan_size": "20 um", "scan_rate": "4 Hz"}, "tip_speed"),
        ({"scan_size": "20 um", "offset_x": "14 um", "scan_angle": "45 deg"}, "scan_reach"),
    ],
)
def test_values_that_are_safe_alone_are_refused_together(afm, to, settings, limit):
    answer = to(afm, **settings)
    assert (answer["outcome"], answer["limit"]) == ("refused", limit)
    assert afm.control.driver.writes == 0


def test_withdrawing_is_free_and_approaching_needs_a_person(afm):
    assert afm.run("withdraw")["outcome"] == "done"
    assert afm.run("image")["outcome"] == afm.run("tune_feedback")["outcome"] == "refused"
    asked = afm.run("approach")
    assert asked["outcome"] == "needs_approval"
    assert afm.control.driver.values["feedback"] == "off"
    approve(asked["approval"])
    assert afm.run("approach")["outcome"] == "done"
    assert afm.control.driver.values["feedback"] == "on"
    assert afm.run("approach")["outcome"] == "needs_approval"


def test_a_stop_lifts_the_tip(afm):
    assert afm.stop()["confirmed"]["tip withdrawn"]
    assert afm.control.driver.values["feedback"] == "off"
