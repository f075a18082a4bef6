"""The `patchy` command. Each subcommand imports late, so that help is quick."""

import argparse
import sys
import warnings
from collections.abc import Sequence

from . import compare, draw, explain, filters, fit, labelings, motifs, predict


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="patchy", description="PATCHY-SAN for PyTorch Geometric.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (fit, predict, explain, compare, labelings, draw, motifs, filters):
        name, summary = module.__name__.rpartition(".")[2], module.__doc__
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(run=module.run)
        module.add_arguments(command.add_argument)
    args = parser.parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: _say(f"warning: {message}")
            args.run(args)
    except (ValueError, TypeError, OSError, RuntimeError, ImportError, FloatingPointError) as error:
        _say(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        _say("interrupted")
        return 130
    return 0


def _say(message: str) -> None:
    print(f"patchy: {' '.join(message.split())}", file=sys.stderr)
