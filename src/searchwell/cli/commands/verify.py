import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

import click
from w3lib.encoding import read_bom

from searchwell.cli.running import reported
from searchwell.keys import PublicKey
from searchwell.telemetry.audit.record import Head
from searchwell.telemetry.audit.verifier import verify_trail
from searchwell.text import counted
from searchwell.tools.fence import verify_fences

MAX_REPLY_CHARS = 20_000_000
_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True)
_KEY_HELP = "The base64 public key, from `searchwell key` or /fence/public-key."


@click.group()
def command() -> None:
    """Check an audit trail, or a saved reply.

    \b
      searchwell verify audit audit.jsonl.1 audit.jsonl --key KEY
      searchwell verify fence reply.txt --key KEY
    """


@command.command()
@click.argument("files", nargs=-1, required=True, type=_FILE)
@click.option("--key", "keys", required=True, multiple=True, help=f"{_KEY_HELP} Repeatable.")
@click.option("--head", help="An audit_head from the log. It shows a tail that was cut off.")
def audit(files: tuple[str, ...], keys: tuple[str, ...], head: str | None) -> None:
    """Name the first wrong record in FILES, which go oldest first."""
    known = None
    if head is not None and (known := Head.parse(head)) is None:
        raise click.BadParameter("write NUMBER:HASH, as the log does", param_hint="--head")
    with reported(), _reading():
        seen = verify_trail(_each(files), [PublicKey(key) for key in keys], known)
    if seen.start is None:
        raise click.ClickException("There is no record to verify: the trail is empty.")
    count = counted(seen.head.seq - seen.start.seq, "record")
    click.echo(f"OK: {count} verified. Head: {seen.head}")
    if seen.start.seq:
        click.echo(f"Not checked: records up to {seen.start.seq}, which are in earlier files.")
    for place in seen.torn:
        click.echo(f"Passed over: {place}, a record that was only partly written.")
    if not known:
        click.echo("Not checked: whether the tail was cut off. Give --head for that.")


@command.command()
@click.argument("file", type=_FILE)
@click.option("--key", required=True, help=_KEY_HELP)
def fence(file: str, key: str) -> None:
    """Check the signature of each fence in FILE."""
    with _reading(), _text(file) as stream:
        reply = stream.read(MAX_REPLY_CHARS + 1)
    if len(reply) > MAX_REPLY_CHARS:
        raise click.ClickException(f"{file} is over {MAX_REPLY_CHARS:,} characters. Split it.")
    with reported():
        for attributes in verify_fences(reply, PublicKey(key)):
            click.echo(f"OK: {attributes}")
    click.echo("Not checked: text outside a fence, which is never signed.")


def _each(names: tuple[str, ...]) -> Iterator[tuple[str, TextIO]]:
    for name in names:
        with _text(name) as stream:
            yield name, stream


@contextmanager
def _text(name: str) -> Iterator[TextIO]:
    opener: Any = gzip.open if name.endswith(".gz") else click.open_file
    with opener(name, "rb") as raw:
        encoding, mark = read_bom(raw.peek(4))
        raw.read(len(mark or b""))
        yield io.TextIOWrapper(raw, encoding or "utf-8", errors="replace")


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        raise click.ClickException(f"A file cannot be read to its end: {error}.") from error
