"""Reads the examples in the manual, so that tests run them from their own text."""

from support.common import ROOT


def blocks(page: str, language: str) -> list[str]:
    text = (ROOT / "docs" / page).read_text()
    return [block.split("```")[0] for block in text.split(f"```{language}\n")[1:]]
