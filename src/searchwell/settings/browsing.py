from searchwell.settings.fields import Csv, Group, HttpUrl, UserPath, setting


class Browsing(Group):
    """Local browser"""

    browser_enabled: bool | None = setting(
        None, "Render script-built pages in a local Chromium. Unset: on when one is found."
    )
    browser_path: UserPath | None = setting(
        None, "Chromium, Chrome or Edge. Unset: looked for on PATH and in the usual folders."
    )
    browser_max_pages: int = setting(3, "Pages rendered at once.", gt=0)
    browser_timeout_seconds: float = setting(
        15, "The longest that one page may take to render.", gt=0, allow_inf_nan=False
    )
    browser_idle_seconds: float = setting(
        120, "The browser closes after this long without a page.", ge=0, allow_inf_nan=False
    )
    adblock_disable: bool = setting(False, "Let the browser load ads and trackers.")
    adblock_filters_url: Csv[HttpUrl] = setting(
        (
            "https://easylist.to/easylist/easylist.txt",
            "https://easylist.to/easylist/easyprivacy.txt",
        ),
        "Filter lists in Adblock Plus syntax, downloaded when the browser is first used.",
    )
    adblock_refresh_hours: float = setting(
        168, "A list older than this is downloaded again.", gt=0, allow_inf_nan=False
    )
