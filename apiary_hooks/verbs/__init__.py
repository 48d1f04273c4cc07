"""What a caller can ask for, whichever interface it comes through.

Each function takes a visit, gathers the facts of this machine, and calls operations.
"""
