"""The MCP Inspector, as a client that shares no code with ours."""

import json
import shutil
import subprocess
import sys

import pytest

from nuscope.cli.clients import client_config

INSPECTOR = shutil.which("mcp-inspector")


@pytest.mark.skipif(not INSPECTOR, reason="mcp-inspector is not installed")
@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--method tools/list --strict", "skills_search"),
        ("--protocol-era modern --method skills/list --verify", "sem-particle-size"),
    ],
)
def test_the_inspector_finds_no_fault(tmp_path, home, words, expected):
    command = [sys.executable, "-m", "nuscope", "serve", "--root", str(tmp_path)]
    config, _ = client_config("claude-code", command, {"NUSCOPE_HOME": str(home)})
    (tmp_path / "mcp.json").write_text(json.dumps(config))
    start = [INSPECTOR, "--cli", "--config", tmp_path / "mcp.json", "--server", "nuscope"]
    done = subprocess.run([*start, *words.split()], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert expected in done.stdout
