"""The command line. It imports nothing heavy until a command needs it."""

import io
import os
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
        sys.stdout.flush()
    except CurvewiseError as refusal:
        print(f"curvewise: {refusal}", file=sys.stderr)
        return 1
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
    return status
