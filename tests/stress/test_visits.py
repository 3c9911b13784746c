"""tests/e2e/test_no_harm.py, at length."""
import pytest

from visits import check_no_harm


@pytest.mark.parametrize("name", ["toy", "node-26", "dart-3.12", "jdk-21"])
def test_a_thousand_attaches(name):
    check_no_harm(name, 1000)
