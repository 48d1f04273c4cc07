"""Tells the person, through webhooks, of what needs them."""
