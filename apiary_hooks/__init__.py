"""Lets several coding agents work in one repository without losing each other's work."""

__version__ = "0.1.0"
