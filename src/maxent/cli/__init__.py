"""The `maxent` command. Each command has a file, which imports the numerical code only when it runs."""

import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from maxent.cli.choices import choices
from maxent.cli.distribution import distribution
from maxent.cli.evaluate import evaluate
from maxent.cli.explain import explain
from maxent.cli.information import information
from maxent.cli.options import with_groups
from maxent.cli.predict import predict
from maxent.cli.process import run, spare_pandas
from maxent.cli.reweight import reweight
from maxent.cli.train import train

app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["--help", "-h"]})
for command in (train, predict, evaluate, explain, choices, distribution, reweight, information):
    app.command()(with_groups(command))


@app.callback(invoke_without_command=True)
def _start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Maximum-entropy models, fitted to a verified optimum."""
    if version:
        from importlib import metadata

        print(f"maxent {metadata.version('maxent')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    if arguments is None and not {"--help", "-h", "--version"} & set(sys.argv) and sys.argv[1:]:
        spare_pandas()
    return run(lambda: app(arguments, prog_name="maxent", standalone_mode=False, windows_expand_args=False))
