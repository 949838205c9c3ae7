"""Tasks, as the command line, the screen and the MCP server all read and spell them."""
