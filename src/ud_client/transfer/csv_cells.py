"""Cells that a spreadsheet shows as text, whatever they start with."""

# Under a heading with this ending, each cell is a binary value in base64.
BASE64_OPTION = ";base64"
# An import hides the attribute under a heading with this ending, which comes after any other.
HIDDEN_OPTION = ";hidden"


def without_hidden_option(heading: str) -> str:
    heading = heading.strip()
    return heading[: -len(HIDDEN_OPTION)] if heading.lower().endswith(HIDDEN_OPTION) else heading


def to_cell(value: str) -> str:
    return f"'{value}" if _needs_guard(value) else value


def from_cell(cell: str) -> str | None:
    """None for an empty cell. Stray spaces around an unguarded one mean nothing."""
    if cell.startswith("'") and _needs_guard(cell[1:]):
        return cell[1:]
    return cell.strip() or None


def _needs_guard(value: str) -> bool:
    # Looking past apostrophes lets a value that has its own come back with them.
    core = value.lstrip("'")
    return not core or core[0] in "=+-@＝＋－＠" or core != core.strip()
