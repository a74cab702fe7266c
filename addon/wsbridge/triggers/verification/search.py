"""Searches a grammar against audio, on the best model that is available."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from weakref import WeakKeyDictionary

from wsbridge.asr.search import SearchQuery, SearchResult
from wsbridge.asr.word_graph import WordGraph
from wsbridge.core.errors import RecognitionError
from wsbridge.core.samples import Samples
from wsbridge.inference.client import InferenceClient, SecondPassClient
from wsbridge.triggers.grammar.graph import Grammar
from wsbridge.triggers.verification.decoding_graph import build_decoding_graph


class GrammarSearcher:
    def __init__(self, recognizer: InferenceClient, second_pass: SecondPassClient | None) -> None:
        self._recognizer = recognizer
        self._second_pass = second_pass
        self._graphs: WeakKeyDictionary[Grammar, dict[bool, WordGraph]] = WeakKeyDictionary()

    async def prepare_graph(self, grammar: Grammar, is_embedded: bool = False) -> WordGraph:
        graphs = self._graphs.setdefault(grammar, {})
        if is_embedded not in graphs:
            graphs[is_embedded] = await asyncio.to_thread(
                build_decoding_graph, grammar, is_embedded
            )
        return graphs[is_embedded]

    async def search_grammar(
        self,
        source_language: str,
        grammar: Grammar,
        audio: Samples,
        language: str,
        is_embedded: bool = False,
        use_second_pass: bool = True,
    ) -> SearchResult:
        """Raise `RecognitionError` if no model answers."""
        graph = await self.prepare_graph(grammar, is_embedded)
        if use_second_pass and self._second_pass and self._second_pass.is_available(language):
            with suppress(RecognitionError):
                query = SearchQuery(audio, language, language, graph)
                return replace(await _send_query(self._second_pass, query), is_second_pass=True)
        return await _send_query(
            self._recognizer, SearchQuery(audio, language, source_language, graph)
        )


async def _send_query(client: InferenceClient, query: SearchQuery) -> SearchResult:
    """Send the graph itself only if the worker does not have it."""
    reference = replace(query, graph=WordGraph(query.graph.digest))
    async with client.scheduler.acquire_slot():
        result = await client.search_graph(reference) or await client.search_graph(query)
    assert result is not None
    return result
