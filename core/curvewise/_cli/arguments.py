"""What can be typed after `curvewise`."""

import argparse
from dataclasses import fields
from typing import Any, get_args

from curvewise._data.reading.options import ReadOptions
from curvewise._data.spec import DistributionChoice, Errors, Variance

COMMANDS = ("app", "compare", "fit", "plugins")
EXAMPLES = """examples:
  curvewise                                   open the dashboard
  curvewise growth.xlsx -x dose -y length     open it on a file
  curvewise compare growth.csv -x dose -y length --group feed -o report.html
  curvewise compare example:gapminder
  curvewise fit growth.csv -x dose -y length --model "poly degree=2"
"""
FILE = "a table (CSV, Excel, ODS or Parquet), a saved .curvewise analysis, or example:NAME"


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="curvewise",
        description="What shape is y against x, which model can I trust, and what does it say?",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "--version", action="store_const", const="version", dest="command_flag", help="show the version"
    )
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")

    app = commands.add_parser("app", help="open the dashboard (the default)")
    app.add_argument("file", nargs="?", metavar="FILE", help=FILE)
    app.add_argument("--model", action="append", help="a model to compare in place of the defaults; repeat for more")
    app.add_argument("--port", type=int, metavar="N", help="the port to listen on, at 127.0.0.1")
    app.add_argument("--no-browser", action="store_true", help="do not open a browser")

    compare = commands.add_parser("compare", help="fit several models and say which to trust")
    compare.add_argument(
        "--model", action="append", help='such as "poly degree=3"; repeat for more (default: the usual set)'
    )
    compare.add_argument("--cv", type=int, metavar="N", help="cross-validation folds; 0 skips it (default: 10)")
    compare.add_argument(
        "--holdout", type=float, metavar="SHARE", help="rows to set aside as a final test, such as 0.2"
    )
    compare.add_argument("--seed", type=int, metavar="N", help="for the folds and any random search (default: 0)")
    formats = "html, pptx, png, svg, pdf, xlsx, py or curvewise"
    compare.add_argument("-o", "--output", action="append", metavar="OUT", help=f"write a file ending in {formats}")
    _add_choices(compare)

    fit = commands.add_parser("fit", help="fit one model and explain it")
    fit.add_argument("--model", required=True, help='such as "log of=y"; `curvewise plugins list` shows the families')
    for command in (compare, fit):
        command.add_argument("file", metavar="FILE", help=FILE)
        command.add_argument("--json", action="store_true", help="print JSON")
    for command in (app, compare, fit):
        _add_question(command)
        _add_reading(command)

    plugins = commands.add_parser("plugins", help="list, start or check model families")
    actions = plugins.add_subparsers(dest="action", required=True)
    actions.add_parser("list", help="show each family, its package and any load error")
    actions.add_parser("new", help="write an installable project in the folder NAME").add_argument(
        "name", metavar="NAME"
    )
    actions.add_parser("check", help="run the contract's checks on a family").add_argument("name", metavar="NAME")

    if not arguments or arguments[0] not in (*COMMANDS, "-h", "--help", "--version"):
        arguments = ["app", *arguments]
    options = parser.parse_args(arguments)
    options.command = options.command_flag or options.command
    return options


def _add_question(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("columns and noise").add_argument
    add("-x", metavar="X", help="the column along the horizontal axis")
    add("-y", metavar="Y", help="the column to explain")
    add("--group", metavar="G", help="give each of this column's values its own curve")
    add(
        "--covariate",
        "--covariates",
        action="append",
        dest="covariates",
        metavar="C",
        help="hold fixed: name, log(name) or name^2",
    )
    add("--weights", metavar="W", help="a column that multiplies each row's squared residual")
    add("--cluster", metavar="C", help="the unit that several rows belong to, such as a patient")
    add("--label", metavar="L", help="the column that names the rows")
    add("--exclude", action="append", metavar="LABEL", help="leave out the rows with this label")
    add("--unit", action="append", dest="units", type=_pair, metavar="COLUMN=UNIT", help="a column's unit")
    add("--name", action="append", dest="names", type=_pair, metavar="COLUMN=NAME", help="a column's name in sentences")
    add("--distribution", choices=get_args(DistributionChoice), help="the kind of y (default: auto)")
    add("--errors", choices=get_args(Errors), help="how intervals are computed (default: auto)")
    add("--variance", choices=get_args(Variance), help="how scatter grows with the mean (default: constant)")


def _add_choices(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("the report").add_argument
    add("--chosen", metavar="MODEL", help="the model to explain (default: the recommended one)")
    add("--shown", action="append", metavar="MODEL", help="a model to draw beside it; repeat for more")
    add("--title", metavar="TEXT", help="in place of the question")
    add("--takeaway", metavar="TEXT", help="in place of the model's main finding")
    for axis in "xy":
        add(f"--log-{axis}", action=argparse.BooleanOptionalAction, help=f"draw {axis} on a log axis")
    add("--no-rows", action="store_false", dest="rows", default=None, help="leave the raw rows out")


def _add_reading(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("reading the file")
    kinds: dict[type, dict[str, Any]] = {
        bool: {"action": argparse.BooleanOptionalAction},
        tuple: {"action": "append", "metavar": "COLUMN"},
        int: {"type": int, "metavar": "N"},
        str: {},
    }
    for option in fields(ReadOptions):
        about = option.metadata
        group.add_argument(
            f"--{option.name.replace('_', '-')}", help=about["help"].replace("%", "%%"), **kinds[about["kind"]]
        )


def _pair(text: str) -> tuple[str, str]:
    column, equals, value = text.rpartition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write it as COLUMN=VALUE, not {text!r}")
    return column, value
