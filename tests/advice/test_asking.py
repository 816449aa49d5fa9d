import pytest

from revtide.model.rules import Rules
from revtide.stages.prose import ProseReader

READ = ProseReader(Rules().endorsements).read


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        ("@Ann could you take a look", "ann"),
        ("@ann is this safe?", "ann"),
        ("Is this safe? @ann", "ann"),
        ("What do you think @ann?", "ann"),
        ("@ann", "ann"),
        ("@ann take a look", "ann"),
        ("@ann, any update on this", "ann"),
        ("Requesting review from @ann", "ann"),
        ("@ann 这样安全吗？", "ann"),
        ("@ann 谢谢", ""),
        ("@ann thanks, I will take a look", ""),
        ("Why did @ann remove this?", ""),
        ("cc: @ann, @bob", "ann bob"),
        ("Maybe @ann knows.", "ann"),
        ("Waiting for @ann's review.", "ann"),
        ("Thanks @ann! Could you look again?", "ann"),
        ("@ann done. @bob, why not?", "bob"),
        ("@ann do you plan to address @bob's remarks?", "ann"),
        ("Thanks @ann, fixed.", ""),
        ("@ann thanks for the review!", ""),
        ("@ann I have rebased it.", ""),
        ("As @ann said, it is slow. Any ideas?", ""),
        ("Do you agree with @ann?", ""),
        ("FYI @ann", ""),
        ("cc @ann @bob @cy @dee", ""),
        ("> @ann could you look?\n\nDone.", ""),
    ],
)
def test_a_mention_asks_only_if_something_is_wanted(text, asked):
    reading = READ(text)
    assert (reading.mentions if reading.asks is None else reading.asks) == tuple(asked.split())
