"""Errors that are shown as they are. Each message names the cause and the next step."""


class ApiaryError(Exception):
    """Something that the caller can put right."""


class InputError(ApiaryError):
    """A value or payload is malformed or too large."""


class UsageError(InputError):
    """Arguments do not go together. A command exits 2, as for any other mistake in its flags."""


class NotFoundError(InputError):
    """An id or a name stands for nothing."""


class RefusedError(ApiaryError):
    """The request is understood, and this caller may not do it."""


class ForbiddenError(RefusedError):
    """The caller's token does not reach this far."""


class ConfigError(ApiaryError):
    """A settings file, a dialect or a host's config file cannot be used."""


class StoreError(ApiaryError):
    """The store cannot be opened or written."""


class UnwritableError(StoreError):
    """The store's disk is full, or its files are read-only."""


class DamagedError(StoreError):
    """The store's file is corrupt."""


class HubError(StoreError):
    """The hub failed, or did not answer. It may have acted, so nothing else may in its place."""


class UnreachableError(HubError):
    """No connection could be made, so the hub has seen nothing of the request."""
