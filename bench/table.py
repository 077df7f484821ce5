"""Prints figures as they are measured, with their targets beneath them."""

import statistics
from collections.abc import Callable, Mapping

Cell = float | str | None
Targets = Mapping[str, Cell]


class Table:
    """`columns` gives each heading the format of its numbers. A target is the most that will do, unless it says otherwise."""

    def __init__(self, title: str, columns: Mapping[str, str]) -> None:
        self.columns = columns
        self.figures: dict[str, list[float]] = {heading: [] for heading in columns}
        print()
        self.show(title, {heading: heading for heading in columns})

    def show(self, label: str, cells: Mapping[str, Cell]) -> None:
        line = f"{label:26}"
        for heading, form in self.columns.items():
            cell = cells.get(heading)
            text = format(cell, form) if isinstance(cell, int | float) else cell or ""
            line += "  " + text.rjust(max(len(heading), 8))
        print(line.rstrip(), flush=True)

    def row(self, label: str, *cells: Cell) -> None:
        for heading, cell in zip(self.columns, cells):
            if isinstance(cell, int | float):
                self.figures[heading].append(cell)
        self.show(label, dict(zip(self.columns, cells)))

    def targets(self, targets: Targets) -> None:
        self.show("  target", targets)

    def summary(self, label: str, function: Callable[[list[float]], float], targets: Targets) -> None:
        """Of the columns that `targets` names."""
        if cells := {heading: function(self.figures[heading]) for heading in targets if self.figures[heading]}:
            self.show(label, cells)
            self.targets({heading: targets[heading] for heading in cells})

    def geomean(self, targets: Targets) -> None:
        self.summary("geomean", statistics.geometric_mean, targets)

    def worst(self, targets: Targets) -> None:
        self.summary("worst", max, targets)
