"""The step for a Jinja template that a `template` node does not take."""

from typing import Any


def render_template(template: str, variables: dict[str, Any]) -> str:
    """Renders Jinja with its default settings, in its sandbox."""
    from jinja2.sandbox import SandboxedEnvironment

    return SandboxedEnvironment().from_string(template).render(variables)
