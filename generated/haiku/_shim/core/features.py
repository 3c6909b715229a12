"""The way in which an optional feature plugs into the core of the shim.

A package has only the modules that its canvas needs, so the core never imports a
feature. The core has base classes that do the plain thing, and a feature is a subclass
of one of them. `_shim/__init__.py` imports the features that the package has.
"""

from functools import cache
from typing import Any, Self


class Extensible:
    """A class whose direct subclasses are features, which work together as mixins.

    A feature calls `super()`, and must not depend on its order among the others.
    """

    @classmethod
    def applies_to(cls, subject: Any) -> bool:
        """Says whether the subject, such as an agent, needs this feature."""
        return True

    @classmethod
    def with_features(cls, subject: Any = None) -> type[Self]:
        """Returns this class, extended by each imported feature that the subject needs."""
        features: list[type] = [
            feature for feature in cls.__subclasses__() if feature.applies_to(subject)
        ]
        return _combined(*features) if features else cls


@cache
def _combined(*features: type) -> Any:
    return type("And".join(feature.__name__ for feature in features), features, {})
