"""What the passes raise on purpose."""


class UnsupportedTileLang(RuntimeError):
    """The TileLang in this process lacks something that the passes hook into."""


class Refusal(ValueError):
    """A program that would compile to a wrong or unlaunchable kernel. The message says what to change."""
