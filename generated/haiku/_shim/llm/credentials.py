"""Takes out of a text the credentials that a person has given to a tool.

No variable of the environment has them, so `core.redaction` does not know them by itself.
"""

from collections.abc import Mapping
from typing import Any

from google.adk.auth import AuthCredential

from ..core.redaction import spellings_of, without_secrets


def without_credentials_in(state: Mapping[str, Any], text: str) -> str:
    """ADK keeps each credential in the state, for as long as the turn lasts."""
    secrets = []
    for value in state.values():
        if not isinstance(value, AuthCredential):
            continue
        secrets.append(value.api_key)
        if http := value.http:
            secrets += http.credentials.token, http.credentials.password
        if oauth := value.oauth2:
            secrets += oauth.access_token, oauth.refresh_token, oauth.auth_code
    named = (("CREDENTIAL", secret) for secret in secrets if secret)
    return str(without_secrets(text, spellings_of(named)))
