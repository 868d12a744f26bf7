"""What the handlers work with."""

from dataclasses import dataclass

from searchwell.models import Findings
from searchwell.rank.ranker import Ranker
from searchwell.read.opener import Opener
from searchwell.research.researcher import Researcher
from searchwell.search.searcher import Searcher, SearchRequest
from searchwell.tools.listing import NOTHING_FOUND
from searchwell.tools.tool import Answer


@dataclass(frozen=True, slots=True)
class Core:
    searcher: Searcher
    reader: Opener
    ranker: Ranker
    researcher: Researcher
    summary_seconds: float | None  # set when a model does the summarising

    def search_answer(
        self, text: str, request: SearchRequest, findings: Findings, value: object = None
    ) -> Answer:
        query = request.query
        source = None if text == NOTHING_FOUND else self.searcher.backends.for_query(query).address
        facts = {
            "page": query.page,
            "results": len(findings.results),
            "categories": ",".join(query.categories),
        }
        return Answer(text, source, value=value or findings, facts=facts)
