"""The events that stay in memory between turns are bounded."""

from google.adk.events import Event
from google.genai.types import Content, Part

from canvasc.run.conversations.cache import MOST_EVENTS, MOST_SESSIONS, EventCache

SAID = Event(author="user", content=Content(parts=[Part(text="Hi")]))


def test_the_session_that_has_rested_longest_goes_first():
    cache = EventCache()
    for session in [*range(MOST_SESSIONS), 0, "new"]:
        cache.put(str(session), "kept", [SAID])
    assert [cache.get(name)[0] for name in ("0", "1", "2")] == ["kept", "", "kept"]
    cache.put("long", "kept", [SAID] * (MOST_EVENTS - 1))
    assert [cache.get(name)[0] for name in ("0", "new", "long")] == ["", "kept", "kept"]


def test_the_bytes_of_a_file_are_not_kept():
    cache, image = EventCache(), Part.from_bytes(data=b"1", mime_type="image/png")
    cache.put("c", "first", [SAID])
    cache.put("c", "second", [SAID, Event(content=Content(parts=[image]))])
    assert cache.get("c") == ("first", [SAID])
