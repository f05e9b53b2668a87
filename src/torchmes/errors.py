"""Errors that the user can act on. The command prints them as one line, without a traceback."""


class TorchmesError(Exception):
    """Base of every error that is caused by input, settings or the machine."""


class InputError(TorchmesError, ValueError):
    """A file is missing, empty, damaged or ambiguous."""


class InputTypeError(InputError, TypeError):
    """An object in memory is not of the expected type."""


class NoFaceError(InputError):
    """No frame shows a face."""


class TooShortError(InputError):
    """A clip holds no pair of frames one lag apart."""


class SettingsError(TorchmesError, ValueError):
    """A setting, preset or device cannot be used."""


class WeightsError(TorchmesError):
    """Model weights cannot be fetched, or are not the expected ones."""


class OutputError(TorchmesError):
    """A result cannot be written."""
