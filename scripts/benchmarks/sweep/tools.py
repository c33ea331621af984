"""A case for every MCP tool and command that is neither an operation nor a reader."""

import subprocess

import numpy as np

import nuscope
from fixtures.particles import discs
from fixtures.thermo import write_sem
from scripts.benchmarks.harness import command_beside, peer_python
from scripts.benchmarks.sweep import specimens
from scripts.benchmarks.sweep.case import NEW, Call, Case, Script, nuscope_05, scaled, specimen

LEFT_OUT = {
    "job_status": "timed within each tool that starts a job",
    "instrument_stop": "latches until a person resumes; the `instruments` benchmark times it",
    "instrument": "approves and resumes, which needs a person at a terminal",
    "serve": "timed by the `server` benchmark",
    "studio": "timed by the `studio` benchmark",
}
_RECIPE = "steps:\n  - op: subtract_background\n  - op: particles\n"


@specimen("sizes.h5")
def sizes(path, seed, times):
    """A sealed result beside its raw input, and a recipe."""
    raw = path.with_name(specimens.particles.file)
    specimens.particles.write(raw, seed, times)
    nuscope.save(nuscope.analyze.particles(nuscope.load(raw)), path)
    path.with_name("recipe.yaml").write_text(_RECIPE)


@specimen("project")
def project(path, seed, times):
    """The `out` folder of a recipe that has run."""
    from nuscope.workflows.recipe import read_recipe
    from nuscope.workflows.running import run_recipe

    sizes.write(path.with_name(sizes.file), seed, times)
    recipe = read_recipe(path.with_name("recipe.yaml"))
    run_recipe(recipe, path.with_name(specimens.particles.file), path)


@specimen("stack.tif")
def stack(path, seed, times):
    """A raw stack, and the same sealed by us and by NUScope 0.5."""
    specimens.frames.write(path, seed, times)
    nuscope.save(nuscope.load(path), path.with_name("ours.h5"))
    peer = command_beside(peer_python("nuscope", "nuscope==0.5.0"))
    words = [peer, "convert", path.name, "theirs.nxs"]
    subprocess.run(words, cwd=path.parent, check=True, capture_output=True)


@specimen("images")
def images(path, seed, times):
    path.mkdir()
    for number in range(10 * times):
        pixel_nm = np.random.default_rng([seed, number]).uniform(1, 5)
        write_sem(path / f"gold_{number}.tif", discs([seed, number], 256, 20).image, pixel_nm)


def _seals():
    def script(statement, file="stack.tif"):
        return Script(f"import nuscope; data = nuscope.load({file!r})", statement)

    def verifying(file):
        return Script("from nuscope import verify", f"verify({file!r})")

    def both(name, words, their_words, tool=None, python=None, their_python=None):
        peer = nuscope_05(their_python, tuple(their_words.split()))
        return Case(name, stack, python, tuple(words.split()), tool, (peer,))

    ours, title = {"path": "ours.h5"}, "--title Frames"
    yield both(
        "convert",
        f"convert stack.tif {NEW}.h5",
        f"convert stack.tif {NEW}.nxs",
        python=script("nuscope.save(data, f'{repeat}.h5')"),
        their_python=script("nuscope.save(data, f'{repeat}.nxs')"),
    )
    checking = Call("nuscope_verify", ours), verifying("ours.h5"), verifying("theirs.nxs")
    yield both("verify", "verify ours.h5", "verify theirs.nxs", *checking)
    yield both("history", "history ours.h5", "provenance theirs.nxs", Call("nuscope_history", ours))
    citing = Call("nuscope_cite", ours | {"title": "Frames"})
    yield both("cite", f"cite ours.h5 {title}", f"cite theirs.nxs {title}", citing)
    yield both("crate", f"crate ours.h5 {title} --out {NEW}", f"crate {NEW} theirs.nxs {title}")
    yield both("sign", f"sign ours.h5 --role role{NEW}", f"sign theirs.nxs --role role{NEW}")


def _case(name, given=None, words=None, tool=None, **arguments):
    return Case(name, given, None, words and tuple(words.split()), tool and Call(tool, arguments))


def _results():
    raw, out = specimens.particles.file, f"out{NEW}"
    yield _case("table", sizes, None, "nuscope_table", path="sizes.h5")
    yield _case("preview", sizes, None, "nuscope_preview", path="sizes.h5")
    yield _case("report", sizes, f"report sizes.h5 --out {NEW}.html")
    yield _case("reproduce", sizes, f"reproduce sizes.h5 --source {raw}")
    note = {"path": "sizes.h5", "note": "seen"}
    yield _case("annotate", sizes, "annotate sizes.h5 seen", "nuscope_annotate", **note)
    recipe = {"recipe": "recipe.yaml", "input": raw, "out": out}
    yield _case("run", sizes, f"run recipe.yaml --input {raw} --out {out}", "tomo_run", **recipe)
    yield _case("project", project, None, "tomo_project", path="project")
    yield _case("fractions", specimens.labels, None, "tomo_phase_fractions", labels="labels.tif")


def _folders():
    batch = {"folder": "images", "op": "particles", "out": f"out{NEW}"}
    yield _case("list", images, None, "nuscope_list", path="images")
    yield _case("search", images, "search gold --root .", "nuscope_search", text="gold")
    yield _case("batch", images, f"batch images particles --out out{NEW}", "nuscope_batch", **batch)


def _without_input():
    for name, words in {"help": ("--help",), "formats": ("formats",)}.items():
        yield Case(name, cli=words, peers=(nuscope_05(cli=words),))
    skill = "sem-particle-size"
    yield _case("demo", None, f"demo demo{NEW}")
    yield _case("identity", None, "identity show", "nuscope_identity")
    yield _case("catalog", None, "analyze --help", "nuscope_operations")
    yield _case(
        "skills_search", None, "skills search grain size", "skills_search", query="grain size"
    )
    yield Case("skills_get", cli=("skills", "show", skill), mcp=Call("skills_get", {"name": skill}))


def _instruments(times):
    """The `instruments` benchmark drives labmcp."""
    move = {"changes": [{"parameter": "stage_z", "to": f"{NEW} um"}]}
    calls = {
        "instrument_describe": {},
        "instrument_state": {},
        "instrument_log": {},
        "instrument_set": move,
        "instrument_run": {"procedure": "autofocus"},
        "acquire_image": {},
        "acquire_series": {"frames": 4},
        "acquire_spectrum": {},
        "acquire_4d_stem": {"pixels": scaled(16, times)},
    }
    for tool, arguments in calls.items():
        yield Case(tool, mcp=Call(tool, arguments, "sim-stem"))


def cases(times):
    return [*_seals(), *_results(), *_folders(), *_without_input(), *_instruments(times)]
