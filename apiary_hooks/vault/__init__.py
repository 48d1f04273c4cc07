"""Vaults whose memories are encrypted under a passphrase."""
