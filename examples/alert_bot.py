"""Posts alerts to a Slack-style webhook as they are raised and cleared.

    WEBHOOK_URL=https://... REVTIDE_BROKER=localhost:9092 python examples/alert_bot.py

If a post fails the bot exits, and on its next start the group hands it that alert again.
"""

import asyncio
import html
import os
import sys

import aiohttp

import revtide


def wording(alert: revtide.Alert | revtide.Deleted) -> str:
    if isinstance(alert, revtide.Deleted):
        return f"Cleared: {alert.key}"
    return "\n".join(line for line in (alert.message, alert.title, alert.url) if line)


async def post_alerts(webhook: str) -> None:
    raised: set[str] = set()
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=30)) as http:
        async for alert in revtide.subscribe("alerts", group="alert-bot", deletions=True):
            if isinstance(alert, revtide.Deleted):
                raised.discard(alert.key)
            elif alert.key in raised:
                continue  # Only its wording has changed.
            else:
                raised.add(alert.key)
            # Anyone can open a pull request. Unescaped, a title of <!channel> would ping everybody.
            message = {"text": html.escape(wording(alert), quote=False), "mrkdwn": False}
            async with http.post(webhook, json=message) as response:
                if not response.ok:
                    # The usual exception would print the URL, which is a secret.
                    raise ConnectionError(f"the webhook answered {response.status}")


if __name__ == "__main__":
    try:
        asyncio.run(post_alerts(os.environ.get("WEBHOOK_URL") or sys.exit("alert_bot: set WEBHOOK_URL")))
    except (revtide.RevtideError, aiohttp.ClientError, OSError) as error:
        sys.exit(f"alert_bot: {str(error) or 'the webhook did not answer'}")
