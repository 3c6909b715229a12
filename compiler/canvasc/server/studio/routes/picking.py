"""The routes that fill the forms' pickers. Only `mcp-tools` starts anything."""

from typing import Annotated, Any

from fastapi import Body, FastAPI

from ....compiler.ir.tools import BUILTINS, RUN_BY_GOOGLE
from ..pickers import beside, mcp_tools, models
from .fields import Json, OpenDocument, TextField


def add_routes(app: FastAPI) -> None:
    @app.post("/api/models")
    def list_models() -> Json:
        return {"providers": models.providers()}

    @app.post("/api/python")
    def list_python(document: OpenDocument) -> Json:
        builtins = [
            {"name": name, "needsGemini": name in RUN_BY_GOOGLE} for name in BUILTINS
        ]
        return beside.python_beside(document.file) | {"builtins": builtins}

    @app.post("/api/paths")
    def list_paths(document: OpenDocument) -> Json:
        return {"paths": beside.paths_beside(document.file)}

    @app.post("/api/canvases")
    def list_canvases(document: OpenDocument) -> Json:
        return {"canvases": list(beside.canvases_beside(document.file))}

    @app.post("/api/mcp-tools")
    def list_mcp_tools(
        document: OpenDocument, name: TextField, server: Annotated[Any, Body()]
    ) -> Json:
        return {"tools": mcp_tools.tools_of(name, server, document.path)}
