"""One running Chromium, with the Playwright driver that steers it."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass

import psutil  # type: ignore[import-untyped]
from playwright.async_api import Browser, CDPSession, async_playwright

from searchwell.errors import ServiceDown
from searchwell.settings import Settings
from searchwell.text import one_line

START_SECONDS = 30
ANSWER_SECONDS = 5
# These take the place of the features that Playwright turns off.
_UNWANTED = (
    # They call out. Autofill would describe each page's forms to Google.
    "AutofillServerCommunication,AimEnabled,NetworkTimeServiceQuerying,OptimizationHints",
    "PreconnectToSearch,MediaRouter,Translate",
    # A window's controls and its spare process cost as much as the page.
    "InitialWebUI,PreloadTopChromeWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIReloadButton",
    "SpareRendererForSitePerProcess",
    # They rewrite or drop intercepted requests.
    "HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,AvoidCorsURLLoaderRestartOnRedirect",
)
_SWITCHES = (
    # No name resolves, so what is outside a page's context, and its proxy, has nowhere to go.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--proxy-server=http://nowhere.invalid",
    "--proxy-bypass-list=<-loopback>",
    "--disable-background-networking",
    f"--disable-features={','.join(_UNWANTED)}",
    # UDP would go round the proxy. The full browser and the headless shell spell it differently.
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--js-flags=--max-old-space-size=512",
    "--disable-gpu",
)


@dataclass(frozen=True)
class Chromium:
    browser: Browser
    user_agent: str
    _session: CDPSession

    async def answers(self) -> bool:
        with suppress(Exception):  # a dead driver raises a bare Exception
            async with asyncio.timeout(ANSWER_SECONDS):
                await self._session.send("Browser.getVersion")
                return True
        return False


@asynccontextmanager
async def running(path: str) -> AsyncIterator[Chromium]:
    """Driver and browser are joined to us by pipes, and exit when those close, however we end."""
    async with AsyncExitStack() as stack:
        try:
            async with asyncio.timeout(START_SECONDS + ANSWER_SECONDS):
                chromium = await _start(path, stack)
        except Exception as error:
            raise _not_started(path, error) from error
        yield chromium


async def _start(path: str, stack: AsyncExitStack) -> Chromium:
    driver = async_playwright()
    stack.push_async_callback(_stop, driver)
    browser = await (await driver.start()).chromium.launch(
        executable_path=path,
        args=_SWITCHES,
        ignore_default_args=["--disable-popup-blocking"],
        chromium_sandbox=not hasattr(os, "geteuid") or os.geteuid() != 0,  # root cannot have one
        # Our settings hold tokens, which a program that runs strangers' code has no use for.
        env={k: v for k, v in os.environ.items() if k.lower() not in Settings.model_fields},
        timeout=START_SECONDS * 1000,
    )
    session = await browser.new_browser_cdp_session()
    processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
    pid = next(process["id"] for process in processes if process["type"] == "browser")
    stack.push_async_callback(_close, browser, pid)
    return Chromium(browser, (await session.send("Browser.getVersion"))["userAgent"], session)


async def _close(browser: Browser, pid: int) -> None:
    with suppress(Exception):
        try:
            async with asyncio.timeout(2):
                await browser.close()
        except TimeoutError:
            hung = psutil.Process(pid)
            driver = set(hung.parents()) & set(psutil.Process().children())
            for process in (hung, *driver):  # either may be the one that hangs
                process.kill()


async def _stop(driver: AbstractAsyncContextManager[object]) -> None:
    with suppress(Exception):
        async with asyncio.timeout(ANSWER_SECONDS):
            await driver.__aexit__(None, None, None)


def _not_started(path: str, error: Exception) -> ServiceDown:
    fix = "Check that it runs, or point BROWSER_PATH at another."
    if "sandboxing failed" in str(error):
        fix = "Its sandbox needs user namespaces: allow them, or install chromium-sandbox."
    return ServiceDown(
        f"The browser at {path} did not start. {fix}", quote=one_line(str(error), 200)
    )
