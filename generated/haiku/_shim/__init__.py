"""The support code that keeps this workflow's meaning on ADK. It is imported as `rt`.

canvasc copied it here, so the package runs without canvasc and does not change when
canvasc is upgraded.
"""

from .agents.root import as_root as as_root
from .core.turn import Turn as Turn
from .llm.model_agent import as_node as as_node
