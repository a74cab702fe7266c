"""Exceptions. The CLI prints a `UserError` as one message, without a traceback."""


class UserError(Exception):
    exit_status = 1


class ConfigError(UserError):
    exit_status = 2


class ModelError(UserError):
    """The model cannot be downloaded, loaded or run."""


class SourceError(UserError):
    """A source cannot be opened or read. The message never contains credentials."""


class DownloadError(ModelError):
    """A transient download failure, which the caller may retry."""


class UnsupportedLanguageError(ModelError):
    """An inference server's model does not support the requested language."""


class RecognitionError(Exception):
    """An inference request failed, or crashed the worker process, on every attempt."""


class PronunciationError(Exception):
    """eSpeak NG is not installed, does not support the language, or failed."""
