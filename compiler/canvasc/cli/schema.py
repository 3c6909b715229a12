"""`canvasc schema`: prints the JSON Schema of a canvas, or of a scenario file."""

import json

import click

from ..compiler.canvas.json_schema import json_schema
from ..testing import format as scenario_format


@click.command()
@click.option("--scenarios", is_flag=True, help="Print that of a NAME.test.json.")
def schema(scenarios: bool) -> None:
    """Print the JSON Schema of a canvas."""
    document = scenario_format.json_schema() if scenarios else json_schema()
    click.echo(json.dumps(document, indent=2))
