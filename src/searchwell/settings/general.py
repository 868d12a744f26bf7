from pathlib import Path
from typing import Annotated, Literal

import platformdirs

from searchwell.settings.fields import Csv, Group, Lower, UserPath, setting
from searchwell.settings.profiles import PROFILES, Profile


class General(Group):
    """General"""

    mcp_profile: Annotated[Literal["default", "searxng-mcp", "relay"], Lower] = setting(
        "default", "Which row of defaults applies.", label="profile"
    )
    mcp_tools: Csv[str] = setting(
        (), "The tools offered, or `all`. Unset: the profile's. No other tool can be called."
    )
    searchwell_data_dir: UserPath | None = setting(
        None, "Holds the store, model and keys. Unset: the platform's cache and state folders."
    )
    tool_timeout_seconds: float = setting(
        25, "Every call ends within this time.", gt=0, allow_inf_nan=False
    )
    fence_enabled: bool = setting(True, "Sign outside text and mark it as untrusted.")
    log_level: Annotated[Literal["debug", "info", "warn", "warning", "error", "off"], Lower] = (
        setting("info", "The least severe line that is logged.", label="log level")
    )
    log_format: Annotated[Literal["text", "json"], Lower] = setting(
        "text", "`key=value` lines or JSON lines, on stderr.", label="log format"
    )

    @property
    def profile(self) -> Profile:
        return PROFILES[self.mcp_profile]

    @property
    def cache_dir(self) -> Path:
        return self.searchwell_data_dir or platformdirs.user_cache_path("searchwell", False)

    @property
    def state_dir(self) -> Path:
        return self.searchwell_data_dir or platformdirs.user_state_path("searchwell", False)
