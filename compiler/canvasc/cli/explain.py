"""`canvasc explain`: describes a diagnostic."""

import click

from ..compiler.diagnostics import closest, did_you_mean
from ..compiler.explain import ALL_RULES, summary
from ..compiler.explain import explain as explanation_of


@click.command()
@click.argument("code", required=False)
def explain(code: str | None) -> None:
    """Describe a diagnostic, with an example. Without CODE, list them."""
    rules = {rule.code.value: rule for rule in ALL_RULES}
    if code is None:
        for name, rule in rules.items():
            click.echo(f"{name:23}{summary(rule)}")
    elif named := rules.get(code.upper().replace("-", "_")):
        click.echo(explanation_of(named), nl=False)
    else:
        hint = did_you_mean(closest(code, rules), "`canvasc explain` lists them.")
        raise click.UsageError(f"no diagnostic has the code {code!r}: {hint}")
