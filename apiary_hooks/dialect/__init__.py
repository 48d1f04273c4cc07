"""Loads and checks the tables that describe each host."""
