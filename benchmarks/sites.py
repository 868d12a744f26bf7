"""`search_site` on real manuals, each question from a cold start at the home page."""

import argparse
import csv
import html
import mimetypes
import re
import tempfile
from pathlib import Path
from statistics import mean
from urllib.parse import unquote

from benchmarks.harness import StdioServer, environment
from tests.support.agent import unfenced
from tests.support.web import Response, Web

FOLDERS = {
    "postgresql": "postgresql-doc-15/html",
    "git": "git-doc",
    "python": "python3.11/html",
    "django": "python-django-doc/html",
    "sqlite": "sqlite3",
    "apache": "apache2-doc/manual/en",
    "rest": "python3-djangorestframework/html",
}


def files_of(docs):
    def answer(request):
        site, _, path = unquote(request.path)[1:].partition("/")
        file = docs / FOLDERS.get(site, "none") / path
        file = file / "index.html" if file.is_dir() else file
        if not file.is_file():
            return Response("Not found", 404)
        return Response(file.read_bytes(), type=mimetypes.guess_type(file)[0])

    return answer


def words(text):
    return " ".join(re.findall(r"\w+", html.unescape(text).lower()))


def timed(server, tool, **arguments):
    before = server.family.cpu_seconds()
    text = unfenced(server.call(tool, **arguments)["content"][0]["text"])
    return text, server.family.cpu_seconds() - before


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", type=Path, help="a TSV file: site, question, answer")
    parser.add_argument("docs", type=Path, help="usr/share/doc of the manuals' packages")
    parser.add_argument("--data", help="a data folder that `searchwell warm` has filled")
    options = parser.parse_args()
    rows = list(csv.DictReader(options.questions.open(), delimiter="\t", quoting=csv.QUOTE_NONE))
    hits, requests, seconds, pages = [], [], [], []
    with Web() as web, tempfile.TemporaryDirectory() as folder:
        web["*"] = files_of(options.docs)
        model = None if options.data else "off"
        with StdioServer(environment(web, options.data or folder, RERANK_MODEL=model)) as server:
            for number, row in enumerate([rows[0], *rows]):  # the first loads the model
                server.call("clear_cache")
                web.requests.clear()
                home = f"{web.url}/{row['site']}/"
                text, cpu = timed(server, "search_site", url=home, query=row["question"])
                asked = [r.path for r in web.requests if r.path.endswith((".html", "/"))]
                if number:
                    hits.append(words(row["answer"]) in words(text))
                    requests.append(len(web.requests))
                    seconds.append(cpu)
                    print(f"{'hit ' if hits[-1] else 'MISS'} {cpu:.2f} s", *row.values(), sep="\t")
                    server.call("clear_cache")
                    pages += [timed(server, "fetch_url", url=web.url + p)[1] for p in asked[-3:]]
    print(f"answered {sum(hits)} of {len(hits)}; at most {max(requests)} requests")
    print(f"{mean(seconds):.2f} s of CPU each, or {mean(seconds) / mean(pages):.0f} of their pages")


if __name__ == "__main__":
    main()
