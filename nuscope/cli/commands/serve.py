"""Serve the tools to an agent over MCP, confined to the given folders."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from nuscope.cli.output import Output


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--root",
        action="append",
        required=True,
        type=Path,
        metavar="DIR",
        help="a folder that tools may read and add files to; may be repeated",
    )


def run(arguments: Namespace) -> Output:
    os.environ["FASTMCP_CHECK_FOR_UPDATES"] = "off"
    from nuscope.server import build_server

    build_server(arguments.root).run(transport="stdio", show_banner=False, log_level="WARNING")
    return Output(None, "")
