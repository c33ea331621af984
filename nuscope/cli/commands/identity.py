"""Create or show the key that signs your results."""

from argparse import ArgumentParser, Namespace

from nuscope.cli.output import Output, aligned


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    create = actions.add_parser("create", help="make your signing key")
    create.add_argument("name", metavar="NAME")
    create.add_argument("--orcid", metavar="ID")
    actions.add_parser("show", help="show who signs here")


def run(arguments: Namespace) -> Output:
    from nuscope.seal.identity import create_identity
    from nuscope.workflows.identity import who_signs

    if arguments.action == "create":
        create_identity(arguments.name, arguments.orcid)
    answer = who_signs()
    identity = answer["identity"]
    return Output(answer, aligned(identity.items(), "") if identity else answer["remedy"])
