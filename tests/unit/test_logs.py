"""What is shown of a container's output."""

import pytest

from release_observer.client.session.logs import shown_lines

KEY = "\n".join(["MIIEvQIBADANBg"] * 30) + "\n-----END PRIVATE KEY-----\n"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("".join(f"{number}\n\n" for number in range(30)), [str(number) for number in range(20, 30)]),
        ("\x1b[31mfailed\x1b[0m\r\n\x1b]0;title\x07", ["failed", "\\x1b]0;title\\x07"]),
        ("x " * 1000, ["x " * 148 + "x..."]),
        ("cannot reach postgres://shop:hunter2@db/shop", ["cannot reach postgres://[redacted]@db/shop"]),
        (f"using\n-----BEGIN PRIVATE KEY-----\n{KEY}bad key", ["using", "[redacted]", "bad key"]),
        (f"{KEY}bad key", ["[redacted]", "bad key"]),
    ],
    ids=["the last ten", "escapes", "a long line", "a password", "a key", "the end of a key"],
)
def test_shown_lines(text, shown):
    assert shown_lines(text) == shown
