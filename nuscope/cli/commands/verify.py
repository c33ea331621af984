"""Check that files are intact, and who signed them.

Exit code: 0 trusted, 1 tampered, 3 unreadable, 4 unknown signer, 5 unsigned, 6 unsealed.
"""

from argparse import ArgumentParser, Namespace
from typing import Any

from nuscope.cli.output import Output, aligned


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE")


def run(arguments: Namespace) -> Output:
    from nuscope.seal.report import EXIT_CODES
    from nuscope.seal.verification import verify

    reports = [verify(file) for file in arguments.files]
    answers = [report.to_json() for report in reports]
    # The lowest code above zero is the gravest.
    exit_code = min(filter(None, (EXIT_CODES[report.status] for report in reports)), default=0)
    document = answers[0] if len(answers) == 1 else {"files": answers}
    return Output(document, "\n".join(map(_text, answers)), exit_code)


def _text(answer: dict[str, Any]) -> str:
    rows = [("seal id", answer["seal_id"])] if answer["seal_id"] else []
    for signer in answer["signatures"]:
        name = signer["name"] if signer["trusted"] else f"{signer['name']} (claimed)"
        rows.append((signer["role"], f"{name}, {signer['fingerprint']}, {signer['time']}"))
    rows += [("problem", problem) for problem in answer["problems"]]
    return f"{answer['file']}: {answer['status']}. {answer['meaning']}\n{aligned(rows)}".rstrip()
