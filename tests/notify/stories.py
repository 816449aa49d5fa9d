"""Synthetic pull requests that wait for bob."""

import re

from tests.support.stories import story

PINGS = "<!channel> <@U1> @everyone @room &#64;all &commat;here &lt;!x&gt; [a](http://b.test)\r\nBcc: e@b.t"
MENTIONS = [
    one for n in range(1, 349) for one in story(n, "alice: opened", "carol: @bob?", ago=20, title=PINGS)
]


def asked(number, **fields):
    return story(number, "alice: opened", "carol: @bob?", **fields)


def numbers(text):
    return [int(number) for number in re.findall(r"/pull/(\d+)", text)]
