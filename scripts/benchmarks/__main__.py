"""Run benchmarks: `python -m scripts.benchmarks [NAME ...]`, all of them by default."""

import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from nuscope.seal.identity import create_identity

os.environ.pop("PYTHONPATH", None)  # or a peer's `import nuscope` could find ours
here = Path(__file__).parent
every = sorted(path.stem for path in here.glob("[a-z]*.py") if path.stem != "harness")
for name in sys.argv[1:] or every:
    with tempfile.TemporaryDirectory() as folder:
        # Neither we nor a peer may touch the user's own keys.
        os.environ["NUSCOPE_HOME"] = os.environ["XDG_CONFIG_HOME"] = f"{folder}/home"
        create_identity("Benchmark key")
        print(f"## {name}", flush=True)
        for row in import_module(f"scripts.benchmarks.{name}").run(Path(folder)):
            print(row, flush=True)
