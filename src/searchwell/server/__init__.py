"""The MCP transports. Nothing else imports the SDK."""
