import asyncio
import mimetypes
import os
import re
from pathlib import Path

import click

from searchwell import urls
from searchwell.app import App
from searchwell.cli.output import json_option, show
from searchwell.cli.querying import index, source_option
from searchwell.cli.running import call, run
from searchwell.document import Document
from searchwell.errors import BadArgument
from searchwell.local.folder import SCHEME
from searchwell.models import Payload
from searchwell.tools import pages
from searchwell.tools.arguments import Arguments
from searchwell.tools.tool import Answer, Tool

_FILE_SUFFIX = re.compile(r"\.(html?|md|txt|csv|json|xml|pdf|docx?|xlsx?|pptx?)", re.IGNORECASE)


class _ReadArguments(Arguments):
    url: str


@click.command()
@click.argument("target", metavar="URL_OR_FILE")
@source_option("The folder that a local:// address is in; repeatable.")
@click.option("--refresh", is_flag=True, help="Pass over the cache.")
@json_option
def command(target: str, sources: tuple[Path, ...], refresh: bool, as_json: bool) -> None:
    """Print a whole page, document or file as Markdown."""

    async def work(app: App) -> Answer:
        async def handle(screened: _ReadArguments) -> Answer:
            document = await _document(app, screened.url, refresh)
            notices = pages.notices(document.remarks())
            if document.image:
                notices.append(f"[an image ({document.image.mime_type}); --json prints its data]")
            body = pages.joined(document.text, notices)
            return Answer(pages.header(document) + body, value=document)

        if target.lower().startswith(SCHEME):
            if app.library is None:
                raise BadArgument("Name its folder with --source, or pass the file's path.")
            await index(app.library)
        # Not a listed tool: only the command line may name a file.
        return await call(
            app, Tool("read", "", "", _ReadArguments, handle, "fetch"), {"url": target}
        )

    show(run(work, overrides={"local_sources": sources} if sources else None), as_json=as_json)


async def _document(app: App, target: str, refresh: bool) -> Document:
    if path := _as_path(target):
        return await app.extractor.extract(await asyncio.to_thread(_payload, app, path))
    return await app.core.reader.read(urls.as_typed(target), refresh=refresh)


def _as_path(target: str) -> Path | None:
    """A mistyped file name must not go out as a host name."""
    if "://" in target:
        return None
    # Path.expanduser raises for a name such as ~notes.txt.
    path = Path(os.path.expanduser(target.strip().strip("\"'")))  # noqa: PTH111
    first = path.parts[0] if path.parts else ""
    is_file_name = len(path.parts) == 1 and _FILE_SUFFIX.fullmatch(path.suffix)
    has_no_host = "." not in first.strip(".") and ":" not in first.rstrip(":\\")
    is_relative = target.startswith(".")
    return path if os.path.lexists(path) or is_file_name or has_no_host or is_relative else None


def _payload(app: App, path: Path) -> Payload:
    label, address = mimetypes.guess_type(path)[0] or "", path.absolute().as_uri()
    limit = app.extractor.limit_for(label, address)
    try:
        with path.open("rb") as file:
            body = file.read(limit.bytes + 1)
    except OSError as error:
        raise BadArgument(
            f"Cannot read {path}: {error.strerror}. Pass a file's path, or a URL with https://."
        ) from error
    if len(body) > limit.bytes:
        raise limit.exceeded()
    return Payload(address, body, label)
