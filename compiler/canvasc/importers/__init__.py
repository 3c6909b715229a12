"""An importer turns another tool's workflow into a canvas."""
