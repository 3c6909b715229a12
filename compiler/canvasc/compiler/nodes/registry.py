"""This is the list of all types of node, in the order in which editors offer them."""

from .containers import LOOP, MAP, PARALLEL, SEQUENTIAL
from .control_flow import CONDITION, END, EXIT, NOOP, START
from .custom import CUSTOM
from .hub import BROADCAST, HUB, MEMBERSHIP
from .human import HUMAN
from .llm import LLM
from .subflow import SUBFLOW
from .teams import ROLEPLAY, WORKFORCE

_ALL = (
    LLM,
    SEQUENTIAL,
    PARALLEL,
    LOOP,
    CONDITION,
    CUSTOM,
    NOOP,
    START,
    END,
    EXIT,
    MAP,
    SUBFLOW,
    HUMAN,
    ROLEPLAY,
    HUB,
    BROADCAST,
    MEMBERSHIP,
    WORKFORCE,
)

SPECS = {spec.type: spec for spec in _ALL}
