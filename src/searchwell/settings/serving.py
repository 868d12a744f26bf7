from searchwell.settings.fields import Group, setting


class Serving(Group):
    """Serving over HTTP"""

    mcp_port: int | None = setting(None, "Serve HTTP on this port. Unset: stdio.", gt=0, lt=65536)
