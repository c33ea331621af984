"""Show the steps that made a sealed file."""

import json
from argparse import ArgumentParser, Namespace

from nuscope.cli.output import Output, aligned


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")


def run(arguments: Namespace) -> Output:
    from nuscope.workflows.describing import history

    answer = history(arguments.file)
    rows = (
        (
            step["time"],
            step["op"],
            ", ".join(item["name"] for item in step["inputs"]),
            json.dumps(step["params"], ensure_ascii=False),
            f"by the agent {step['agent']}" if step["agent"] else "",
        )
        for step in answer["steps"]
    )
    return Output(answer, f"{answer['file']}: {answer['status']}\n{aligned(rows)}".rstrip())
