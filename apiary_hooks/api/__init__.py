"""What a caller can ask for, whichever door it comes through.

Each function takes a visit, gathers the facts of this machine, and calls operations.
"""
