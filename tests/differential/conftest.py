import pytest

from .twins import Twins


@pytest.fixture(params=["", "workflow"], ids=["default", "workflow"])
def twins(request, models, tmp_path):
    return Twins(models, tmp_path, request.param)


@pytest.fixture
def same(twins):
    """Asserts that a canvas and its twin behave identically, and returns the record."""

    def compare(*arguments, **options):
        ours, theirs = twins(*arguments, **options)
        assert [call.turns for call in ours.calls] == [c.turns for c in theirs.calls]
        assert ours.comparable() == theirs.comparable()
        return ours

    return compare
