"""The command line. It imports nothing heavy until a command needs it."""

import io
import sys
from collections.abc import Sequence

from curvewise._cli.arguments import parse
from curvewise._contract.errors import CurvewiseError

INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a narrow console should not stop a result over a minus sign
    options = parse(sys.argv[1:] if arguments is None else list(arguments))
    from curvewise._cli import commands

    try:
        status: int = getattr(commands, options.command)(options)
    except CurvewiseError as refusal:
        print(f"curvewise: {refusal}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
    return status
