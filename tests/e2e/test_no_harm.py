"""Whatever happens to the collector, the target goes on as if there had been none."""
import pytest

from harness import each
from visits import check_no_harm


@pytest.mark.parametrize("name", ["toy"] + each(
    ["node-debian", "jdk-debian", "node-26", "dart-3.12"]))
def test_attach_and_detach(name):
    check_no_harm(name, 20)
