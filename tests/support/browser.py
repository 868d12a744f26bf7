"""Pages that only a browser can read, and a view of the browser's processes."""

from contextlib import suppress

import psutil

FILLER = "Gears carry torque from one shaft to another, and change its speed. " * 5


def app(script="show('Built by a script.')", markup=""):
    """An empty shell. Its script may `await`, and calls `show(text)` to fill the page."""
    return f"""<!doctype html><title>An app</title><div id="root"></div>{markup}
    <script type="module">
    const show = (text) => root.innerHTML = `<article><p>${{text}} {FILLER}</p></article>`;
    const tried = (url) => fetch(url, {{mode: "no-cors"}}).then(() => "loaded", () => "failed");
    {script}
    </script>"""


def browser_processes(pid=None, having=""):
    """Chromium and its driver, among the descendants of a process."""
    found = []
    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            line = " ".join(process.cmdline())
            if ("chromium" in line or "run-driver" in line) and having in line:
                found.append(process)
    return found


def any_alive(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE:
                return True
    return False
