"""The model that a node calls: its own settings over those that it inherits."""

from typing import NamedTuple

from ..canvas.configs import ModelConfig
from ..ir.workflow import Endpoint, Sampling
from ..providers import DEFAULT_MODEL, endpoint_of


class ModelChoice(NamedTuple):
    endpoint: Endpoint = Endpoint("gemini", DEFAULT_MODEL)
    sampling: Sampling = Sampling()

    def under(self, config: ModelConfig | None) -> "ModelChoice":
        if not config:
            return self
        own = config.temperature, config.top_p, config.max_tokens
        merged = (old if new is None else new for old, new in zip(self.sampling, own))
        return ModelChoice(endpoint_of(config) or self.endpoint, Sampling._make(merged))
