"""The types of the fields that the routes take from a request."""

from typing import Annotated, Any

from fastapi import Body, Depends, Request

from ..documents import Document

Json = dict[str, Any]
TextField = Annotated[str, Body(embed=True)]
FlagField = Annotated[bool, Body(embed=True)]
OptionalField = Annotated[str | None, Body(embed=True)]
AllowNetworkField = Annotated[bool, Body(alias="allowNetwork")]


def _document(
    request: Request,
    subflow: str = "",
    unsaved: Annotated[dict[str, str] | None, Body(embed=True)] = None,
) -> Document:
    main = Document(request.app.state.canvas)
    return Document(main.subflow(subflow).path if subflow else main.path, unsaved)


OpenDocument = Annotated[Document, Depends(_document)]
