"""An issue or pull request, with its comments, as Markdown."""

from dataclasses import dataclass

from pydantic import BaseModel, RootModel

from searchwell.read.sources.github.api import Api

_PER_PAGE = 100
_MAX_PAGES = 5


class _User(BaseModel, defer_build=True):
    login: str


class _Label(BaseModel, defer_build=True):
    name: str = ""


class _Pull(BaseModel, defer_build=True):
    merged_at: str | None = None


class _Post(BaseModel, defer_build=True):
    user: _User | None = None
    body: str | None = None
    created_at: str | None = None
    submitted_at: str | None = None  # of a review
    path: str | None = None  # of a comment on code

    @property
    def when(self) -> str:
        return self.created_at or self.submitted_at or ""

    @property
    def byline(self) -> str:
        name = self.user.login if self.user else "ghost"
        return ", ".join(filter(None, [name, self.when[:10], self.path and f"on `{self.path}`"]))


class _Posts(RootModel[list[_Post]], defer_build=True):
    pass


class _Issue(_Post):
    number: int
    title: str
    state: str
    labels: list[_Label | str] = []
    comments: int = 0
    pull_request: _Pull | None = None


@dataclass(frozen=True, slots=True)
class Thread:
    title: str
    markdown: str
    notes: tuple[str, ...]


async def read_thread(api: Api, repository: str, number: str) -> Thread | None:
    base = f"/repos/{repository}"
    issue = await api.get(f"{base}/issues/{number}", _Issue)
    if issue is None:
        return None
    lists = {"comments": f"issues/{number}/comments"} if issue.comments else {}
    if issue.pull_request:
        lists["reviews"] = f"pulls/{number}/reviews"
        lists["comments on code"] = f"pulls/{number}/comments"
    posts, notes = [], []
    for what, path in lists.items():
        posts += (listed := await _posts(api, f"{base}/{path}"))
        if len(listed) == _PER_PAGE * _MAX_PAGES:
            notes.append(f"Only the first {len(listed)} {what} were read.")
    parts = [_summary(issue), issue.body or ""]
    for post in sorted(posts, key=lambda post: post.when):
        if post.body:
            parts += [f"## {post.byline}", post.body]
    markdown = "\n\n".join(filter(None, map(str.strip, parts)))
    return Thread(f"{issue.title} · {repository}#{issue.number}", markdown, tuple(notes))


async def _posts(api: Api, path: str) -> list[_Post]:
    posts: list[_Post] = []
    for page in range(1, _MAX_PAGES + 1):
        listed = await api.get(path, _Posts, {"per_page": _PER_PAGE, "page": page})
        posts += listed.root if listed else []
        if len(posts) < page * _PER_PAGE:
            break
    return posts


def _summary(issue: _Issue) -> str:
    pull = issue.pull_request
    state = "merged" if pull and pull.merged_at else issue.state
    line = f"{'Pull request' if pull else 'Issue'} ({state}) by {issue.byline}"
    labels = [label if isinstance(label, str) else label.name for label in issue.labels]
    return f"{line}\nLabels: {', '.join(labels)}" if labels else line
