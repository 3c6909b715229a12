"""Finds out for which user a request is made, and so whose things it may reach.

A request that names no user reaches any user's. So a name is never passed over, wherever
in the request it is.
"""

from collections.abc import Sequence

from starlette.requests import Request

from ...service.hosting import NotFound
from .bodies import read_body
from .errors import ApiError, invalid
from .shapes import UserBody

# A conversation is a workflow's and a user's. The user is None if its runs named none.
Owner = tuple[str, str | None]


async def user_of(request: Request, body: UserBody | None = None) -> str | None:
    """Returns the user that the query or the body names. Give `body` if it has been read."""
    user = await _given_user(request, body)
    # A caller who has lost a user's name must not be shown everybody's things.
    if user == "":
        raise invalid("`user` is empty", "user")
    return user


async def owner_meant(request: Request, owners: Sequence[Owner]) -> Owner:
    """Picks among the conversations that have one id, as callers choose those ids."""
    user = await _given_user(request)
    workflow = _only(request.query_params.getlist("workflow"), "workflow")
    if workflow is not None:
        owners = [owner for owner in owners if owner[0] == workflow]
    if user is not None:
        owners = [owner for owner in owners if owner[1] == (user or None)]
    elif request.method != "DELETE":
        # A DELETE has no such preference, or its retry would remove another's.
        owners = [owner for owner in owners if owner[1] is None] or owners
    if not owners:
        raise NotFound("there is no such conversation")
    if len(owners) > 1:
        has_one_user = len({owner[1] for owner in owners}) == 1
        missing = "workflow" if has_one_user else "user"
        message = f"several conversations have this id: say which with `?{missing}=`"
        raise ApiError(409, "ambiguous_conversation", message, missing)
    return owners[0]


async def _given_user(request: Request, body: UserBody | None = None) -> str | None:
    for name in request.query_params:
        if name != "user" and name.lower().startswith("user"):
            raise invalid(f"there is no parameter `{name}`: write `user`", name)
    if body is None and await request.body():
        body = await read_body(request, UserBody)
    users = request.query_params.getlist("user")
    if body and body.user is not None:
        users.append(body.user)
    return _only(users, "user")


def _only(values: Sequence[str], name: str) -> str | None:
    if len(set(values)) > 1:
        raise invalid(f"the request has more than one `{name}`", name)
    return values[0] if values else None
