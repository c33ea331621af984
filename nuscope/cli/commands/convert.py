"""Seal a file as it is (OUT.h5), or export it (other endings)."""

from argparse import ArgumentParser, Namespace

from nuscope.cli.output import Output


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("out", metavar="OUT")
    parser.add_argument("--signal", help="only this signal, by name or index")
    parser.add_argument("--overwrite", action="store_true", help="replace OUT")


def run(arguments: Namespace) -> Output:
    from nuscope.io.loading import open_file
    from nuscope.io.saving import save
    from nuscope.model.caller import locate
    from nuscope.workflows.runner import destination

    target = destination(arguments.out, locate(arguments.file), arguments.overwrite)
    opened = open_file(arguments.file)
    content = opened.everything() if arguments.signal is None else opened.pick(arguments.signal)
    save(content, target, overwrite=arguments.overwrite)
    return Output({"file": str(target), "input_status": opened.report.status}, f"wrote {target}")
