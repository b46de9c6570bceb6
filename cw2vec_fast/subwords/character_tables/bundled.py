"""The file format of the bundled tables.

The first line contains every character, and each later line one character's value, in the same
order. Every run loads a table, and this loads faster than a character and value on each line.
"""

from pathlib import Path
from typing import NamedTuple

DATA_DIRECTORY = Path(__file__).parent / "data"
# In a difference table, the value of a character that the earlier table did not contain.
ABSENT = "-"


def read_table(name: str) -> dict[str, str]:
    """Return each character's value in the bundled table `name`."""
    characters, _, values = (DATA_DIRECTORY / f"{name}.txt").read_bytes().partition(b"\n")
    return dict(zip(characters.decode().strip(), values.decode().split(), strict=True))


def read_unicode_15_table(name: str) -> dict[str, str]:
    """Return the table `name`, "strokes" or "components", as it was built on Unicode 15.

    Checkpoints store only a checksum of their table, so those of that time need it to resume.
    """
    table = read_table(name) | read_table(f"{name}-unicode-15")
    return {character: value for character, value in table.items() if value != ABSENT}


def write_table(output_directory: Path, name: str, table: dict[str, str]) -> None:
    """Write `table` to `output_directory` as the table `name`, sorted by character."""
    characters = sorted(table)
    lines = ["".join(characters), *(table[character] for character in characters), ""]
    (output_directory / f"{name}.txt").write_bytes("\n".join(lines).encode())


class PackedTable(NamedTuple):
    """A character table in a tenth of a dict's memory: the characters, and a line for each."""

    characters: str
    values: str

    @classmethod
    def pack(cls, table: dict[str, str]) -> PackedTable:
        """Return the packed form of `table`, whose values must not contain whitespace."""
        return cls("".join(table), "\n".join(table.values()))

    def unpack(self) -> dict[str, str]:
        """Return the table as a dict from each character to its value."""
        return dict(zip(self.characters, self.values.split(), strict=True))
