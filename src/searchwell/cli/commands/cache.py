import click

from searchwell.app import App
from searchwell.cli.output import json_option, show
from searchwell.cli.running import call_tool, run
from searchwell.text import counted
from searchwell.tools.cache import caches, clear_cache
from searchwell.tools.tool import Answer


@click.command()
@click.argument("action", type=click.Choice(["size", "clear"]), default="size")
@click.option(
    "--target", type=click.Choice(["search", "fetch", "all"]), default="all", help="What to clear."
)
@json_option
def command(action: str, target: str, as_json: bool) -> None:
    """Show the cache's size, or clear it."""
    answer = call_tool(clear_cache, {"target": target}) if action == "clear" else run(_size)
    show(answer, as_json=as_json)


async def _size(app: App) -> Answer:
    usage = {name: await cache.usage() for name, cache in caches(app.core).items()}
    lines = [
        f"{name}: {counted(used.entries, 'entry', 'entries')}, {used.bytes / 1e6:.1f} MB"
        for name, used in usage.items()
    ]
    value = {name: used._asdict() for name, used in usage.items()}
    return Answer("\n".join([f"store: {app.store.describe()}", *lines]), value=value)
