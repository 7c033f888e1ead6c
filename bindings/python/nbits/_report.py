"""What `check` returns."""

from typing import Any


class Report(str):
    """The command's summary as text, with every verdict behind it.

    It is a string so that pytest shows all of it for `assert report.ok, report`.
    """

    ok: bool  # This is true where the command's exit status would be 0.
    json: dict[str, Any]  # This is what `--json` writes, as docs/reports.md describes it.

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return str(self)

    @property
    def counts(self) -> dict[str, int]:
        """The number of cases with each verdict."""
        return dict(self.json["counts"])

    @property
    def failures(self) -> list[dict[str, Any]]:
        """Each case that did not pass, with its `id`, `verdict`, `message` and `parameters`."""
        return [case for case in self.json["cases"] if case["verdict"] != "pass"]

    @property
    def findings(self) -> list[dict[str, Any]]:
        """The failures by cause, worst first, each with its `cause`, `traits` and `cases`."""
        return list(self.json["findings"])
