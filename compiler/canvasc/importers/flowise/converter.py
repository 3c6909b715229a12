"""The base of the classes that turn nodes of the flow into nodes of the canvas."""

from .conversion import Conversion
from .memory import Memory
from .texts import Texts
from .variables import Variables


class Converter:
    """Each public method of a subclass fills in the chain of one kind of node."""

    def __init__(
        self, conversion: Conversion, texts: Texts, variables: Variables, memory: Memory
    ) -> None:
        self.conversion, self.texts = conversion, texts
        self.variables, self.memory = variables, memory
        self.builder, self.steps = conversion.builder, conversion.steps
