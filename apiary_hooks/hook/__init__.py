"""The hook interface: payload, event, actions, decision, and the answer in the host's form."""
