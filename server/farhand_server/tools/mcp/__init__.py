"""The MCP client. Only `session`, `stdio` and `http` import the SDK, once a server starts."""
