"""The exceptions. Each carries its diagnostics, also through pickling."""

from collections.abc import Iterable

from .results import Diagnostic


class CircletError(Exception):
    def __init__(self, blockers: Iterable[Diagnostic], warnings: Iterable[Diagnostic] = ()) -> None:
        self.blockers = tuple(blockers)
        self.warnings = tuple(warnings)
        super().__init__(self.blockers, self.warnings)

    def __str__(self) -> str:
        return "\n".join(f"[{blocker.code}] {blocker}" for blocker in self.blockers)


class RefusedError(CircletError):
    """A valid model that the target cannot run."""


class InvalidError(CircletError):
    """A bad file or bad usage."""


def invalid(code: str, message: str, hint: str) -> InvalidError:
    return InvalidError([Diagnostic(code, message, hint)])


def missing_package(purpose: str, package: str | None, extra: str) -> InvalidError:
    message = f"{purpose} needs the package '{package}'"
    return invalid("missing-package", message, f'Install "circlet[{extra}]" with pip.')
