"""From bytes and containers to messages. Nothing here knows what a notification is."""
