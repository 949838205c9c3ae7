"""The MCP client. Only `session`, `stdio` and `http` import the SDK, and only once a server starts."""
