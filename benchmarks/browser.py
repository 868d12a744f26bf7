"""How long a script-built page takes: `python -m benchmarks.browser DATA_FOLDER`.

Each page is an empty shell whose script fetches a real page of the data set and shows its body.
"""

import statistics
import sys
import tempfile
import time

from benchmarks.harness import StdioServer, environment, load_pages, loopback_web

PAGES = 20
# Real pages name real hosts. The policy has the browser ask for none of them.
SHELL = """<!doctype html><meta http-equiv="Content-Security-Policy"
content="default-src 'none'; script-src 'nonce-own'; connect-src 'self'">
<body><script type="module" nonce="own">
const html = await (await fetch("/page" + location.pathname)).text();
const page = new DOMParser().parseFromString(html, "text/html");
page.querySelectorAll("link, meta, iframe, frame, object, embed").forEach((tag) => tag.remove());
document.body = page.body;
</script>"""


def main(folder):
    with loopback_web(load_pages(folder, PAGES + 1)) as web, tempfile.TemporaryDirectory() as data:
        for number in range(PAGES + 1):
            web[f"/{number}"] = SHELL
        settings = environment(web, data, BROWSER_ENABLED="true", ADAPTIVE_ROUTING="false")
        with StdioServer(settings) as server:

            def read(number):
                began = time.perf_counter()
                reply = server.call("fetch_url", url=f"{web.url}/{number}")
                if failed := reply.get("isError"):
                    print(f"page {number}: {reply['content']}", file=sys.stderr)
                return time.perf_counter() - began, bool(failed)

            first, _ = read(0)
            cpu = server.family.cpu_seconds()
            seconds, failures = zip(*map(read, range(1, PAGES + 1)), strict=True)
            cpu = (server.family.cpu_seconds() - cpu) / PAGES
            print(f"first page, with the browser's start  {first:.2f} s")
            print(f"later pages, median of {PAGES}             {statistics.median(seconds):.2f} s")
            print(f"later pages, slowest                  {max(seconds):.2f} s")
            print(f"CPU for each, all processes           {cpu:.2f} s")
            print(f"failed                                {sum(failures)}")


if __name__ == "__main__":
    main(sys.argv[1])
