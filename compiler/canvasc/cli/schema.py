"""`canvasc schema`: prints the JSON Schema of a canvas."""

import json

import click

from ..compiler.canvas.json_schema import json_schema


@click.command()
def schema() -> None:
    """Print the JSON Schema of a canvas."""
    click.echo(json.dumps(json_schema(), indent=2))
