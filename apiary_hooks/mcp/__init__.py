"""The MCP interface: tools for agents, over standard input and output."""
