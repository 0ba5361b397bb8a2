"""Paddle's exception classes, with the tags that its users match on."""


def invalid_argument(message: str) -> ValueError:
    return ValueError(f"(InvalidArgument) {message}")


def invalid_type(message: str) -> TypeError:
    return TypeError(f"(InvalidType) {message}")


def out_of_range(message: str) -> IndexError:
    return IndexError(f"(OutOfRange) {message}")


def precondition_not_met(message: str) -> RuntimeError:
    return RuntimeError(f"(PreconditionNotMet) {message}")


def permission_denied(message: str) -> RuntimeError:
    return RuntimeError(f"(PermissionDenied) {message}")


class FailedCheck(ValueError, AssertionError):
    """A bad argument where Paddle raises either class, by a check or by an `assert`."""


def failed_check(message: str) -> ValueError:
    return FailedCheck(f"(InvalidArgument) {message}")
