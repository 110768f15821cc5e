"""Handing a turn's text to the caller as it comes."""

from swapgate.engines.contract import OnText


class Relay:
    """Puts a blank line between the replies of a turn's rounds."""

    def __init__(self, on_text: OnText) -> None:
        self._on_text = on_text
        self._separator = ""
        self.reply_was_seen = False

    def begin_reply(self) -> None:
        if self.reply_was_seen:
            self._separator = "\n\n"
        self.reply_was_seen = False

    async def send(self, text: str) -> None:
        if text:
            text, self._separator, self.reply_was_seen = self._separator + text, "", True
            await self._on_text(text)
