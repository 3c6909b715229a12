"""This is the table of diagnostic codes. Each has a file of the same name in `rules`."""

from enum import StrEnum, auto


class Code(StrEnum):
    """A code names one kind of problem. Codes are public, and their value is their name."""

    @staticmethod
    def _generate_next_value_(name: str, *_: object) -> str:
        return name

    # These are about the file's text and fields.
    INVALID_JSON = auto()
    NOT_A_CANVAS = auto()
    LIMIT_EXCEEDED = auto()
    MISSING_FIELD = auto()
    INVALID_FIELD = auto()
    UNKNOWN_FIELD = auto()
    LITERAL_API_KEY = auto()
    # These are about the nodes and the edges between them.
    MISSING_ROOT = auto()
    DUPLICATE_NODE_ID = auto()
    INVALID_CHILD = auto()
    INVALID_EDGE = auto()
    CONFLICTING_EDGE = auto()
    CONFLICTING_PROMPT = auto()
    INVALID_BRANCH = auto()
    CYCLE_DETECTED = auto()
    UNCLEAR_FLOW = auto()
    WRONG_TARGET = auto()
    ORPHAN_NODE = auto()
    EMPTY_CONTAINER = auto()
    INVALID_EXIT = auto()
    INVALID_MEMBER = auto()
    INVALID_HANDOFF = auto()
    CANNOT_WAIT = auto()
    UNREACHABLE_NODE = auto()
    TOO_MANY_CALLS = auto()
    # These are about one node's settings.
    MISSING_INSTRUCTION = auto()
    INVALID_MODEL = auto()
    UNSUPPORTED_SETTING = auto()
    INVALID_TOOL = auto()
    INVALID_SERVER = auto()
    INVALID_REQUEST = auto()
    INVALID_SCHEMA = auto()
    INVALID_KNOWLEDGE = auto()
    INVALID_REF = auto()
    MISSING_FILES = auto()
    OPEN_WORK = auto()
    INVALID_TEMPLATE = auto()
    INVALID_CONDITION = auto()
    UNKNOWN_CASE = auto()
    MISSING_CASE = auto()
    # These are about the keys of the state.
    INVALID_KEY = auto()
    DUPLICATE_OUTPUT_KEY = auto()
    PARALLEL_READ = auto()
    MAYBE_UNSET_KEY = auto()
    UNKNOWN_KEY = auto()
    IMPLICIT_INPUT = auto()
    # These are advice, and their files are in `advice`.
    UNREAD_KEY = auto()
    UNNEEDED_CONVERSATION = auto()
    INDEPENDENT_STEPS = auto()
