import pytest
from manual import reference


def test_the_reference_is_what_the_code_generates():
    pytest.importorskip("rclpy")
    assert reference.PAGE.read_text("utf-8") == reference.page(), "run `make docs`"
