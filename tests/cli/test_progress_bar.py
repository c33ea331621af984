import sys

from nuscope.cli import main, progress


def test_a_terminal_is_shown_what_a_slow_command_is_doing(sem, capsys, monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_S", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    assert main(["convert", str(sem), str(sem.with_suffix(".npy"))]) == 0
    assert "exporting" in capsys.readouterr().err
