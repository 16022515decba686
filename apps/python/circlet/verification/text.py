"""A verification as text for a person."""

from collections.abc import Iterable, Sequence

from ..results import Comparison, Run, Verification
from ..terminal import GREEN, RED, YELLOW, Terminal, printable

_SHOWN_ROWS = 8
_WIDEST_COLUMN = 60


class Printer(Terminal):
    def verification(self, title: str, result: Verification) -> None:
        self._line(f"{printable(title)} on {result.runtime}, against {result.reference}")
        self._table("run", [(_run_cells(run, result), run.ok) for run in result.runs])
        self._table(
            "output", [(_output_cells(output), output.ok) for output in _worst(result.runs)]
        )
        if decoding := result.decoding:
            self._line(
                f"  tokens  same top token at {decoding.same_top_token} of {decoding.positions}; "
                f"{decoding.tokens_per_second:.0f} a second, "
                f"against {decoding.reference_tokens_per_second:.0f}"
            )
        for note in result.notes:
            self._line(f"  {self._paint('note', YELLOW)}    {printable(note)}")
        verdict = self._paint("match", GREEN) if result.ok else self._paint("mismatch", RED)
        is_widened = any(output.spread for run in result.runs for output in run.outputs)
        widened = ", widened by the reference's spread" if is_widened else ""
        self._line(f"{verdict} at the {result.tolerance} tolerance{widened}")
        if found := result.divergence:
            if found.node is not None:
                self._line(printable(f"  first diverging node: {found.op} '{found.node}'"))
            self._line(f"  {printable(found.message)}\n  hint: {found.hint}")

    def _table(self, label: str, rows: list[tuple[list[str], bool]]) -> None:
        """If there are too many rows, those that fail come first."""
        shown = rows if len(rows) <= _SHOWN_ROWS else sorted(rows, key=lambda row: row[1])
        shown = [([printable(cell) for cell in cells], ok) for cells, ok in shown[:_SHOWN_ROWS]]
        columns = zip(*(cells for cells, _ in shown), strict=True)
        widths = [min(_WIDEST_COLUMN, max(map(len, column))) for column in columns]
        for cells, ok in shown:
            *details, status = cells
            padded = "".join(
                f"{cell:{width}}  " for cell, width in zip(details, widths, strict=False) if width
            )
            self._line(f"  {label:8}{padded}{self._paint(status, GREEN if ok else RED)}")
        if len(rows) > len(shown):
            self._line(f"  {label:8}... and {len(rows) - len(shown)} more; --json lists them all")


def _run_cells(run: Run, result: Verification) -> list[str]:
    return [
        run.name,
        " ".join(f"{symbol}={size}" for symbol, size in run.sizes.items()),
        f"{result.reference} {run.reference_ms:.2f} ms",
        "" if run.runtime_ms is None else f"{result.runtime} {run.runtime_ms:.2f} ms",
        "ok" if run.ok else run.failure or "mismatch",
    ]


def _output_cells(output: Comparison) -> list[str]:
    error = "-" if output.error is None else f"{output.error:.3g}"
    return [output.name, f"error {error}", f"peak {output.peak:.3g}", output.problem or "ok"]


def _worst(runs: Iterable[Run]) -> Sequence[Comparison]:
    """Each output's worst run."""
    by_output = zip(*(run.outputs for run in runs if run.outputs), strict=True)
    return [
        max(found, key=lambda output: (not output.ok, output.error or 0)) for found in by_output
    ]
