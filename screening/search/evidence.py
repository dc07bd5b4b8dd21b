"""From leaders to hits: a task calibrates their scores, chooses those to list, and finds passages and prior art."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from screening.search import listing
from screening.search.arrangement import Address, with_arrangements
from screening.search.cohort import cohorts
from screening.search.decisions import Decisions
from screening.search.hits import Hit, Passage, Screened
from screening.search.pair import ScoredPair
from screening.search.prior_art import with_prior_art
from screening.search.ranking import Lead, Leaders, Pairings
from screening.search.relations import is_same_work, relate
from screening.search.scope import Scope
from screening.similarity.method import Pairing
from screening.similarity.side import Side
from screening.works import Work


@dataclass(frozen=True)
class Evidence:
    """The task that turns a batch of queries' leaders into hits."""

    scope: Scope
    queries: Sequence[Work]
    leads: Sequence[Sequence[Lead]]
    """For each query, the lead of each of its questions, from all shards."""
    decisions: Decisions

    def __call__(self) -> list[Screened]:
        queries = [self.scope.side(query) for query in self.queries]
        found = [self._without_surplus_ties(leaders.found) for leaders in self._calibrated(queries)]
        works = self._read(np.concatenate(found))
        results = [self._screened(query, leaders, works) for query, leaders in zip(queries, found, strict=True)]
        if self.scope.settings.evidence and self.scope.settings.prior_art:
            completed = iter(with_prior_art([hit for one in results for hit in one.hits], self.scope))
            results = [replace(one, hits=tuple(next(completed) for _ in one.hits)) for one in results]
        flagged = (own[own["score"] >= self.scope.flagged_score[own["shard"]]] for own in found)
        melodic = [set(own[["shard", "work"]].tolist()) for own in flagged]
        return with_arrangements(self.scope, results, melodic, self.decisions)

    def _calibrated(self, queries: Sequence[Side]) -> list[Leaders]:
        """Each query's leaders, by their calibrated scores.

        A cohort is costly, and raises no score. So each query's strongest question goes first, and the others need one
        only if they may still add something.
        """
        leaders, strongest, others = [Leaders(self.scope) for _ in queries], [], []
        for own, query, leads in zip(leaders, queries, self.leads, strict=True):
            if any(len(lead.found) for lead in leads):
                asked = zip(self.scope.method.questions(query), leads, strict=True)
                ranked = sorted(asked, key=lambda one: -one[1].found["score"].max(initial=-np.inf))
                strongest.append((own, *ranked[0]))
                others += [(own, *one) for one in ranked[1:]]
        for turn in (strongest, others):
            due = [(own, question, lead) for own, question, lead in turn if own.may_gain(lead.found)]
            judges = cohorts(
                self.scope, [(question, lead.nominees) for _, question, lead in due], keep=len(queries) == 1
            )
            for (own, question, lead), cohort in zip(due, judges, strict=True):
                found = lead.found.copy()
                found["score"] = question.calibrated(found["score"], found["hints"], cohort)
                own.admit(found)
        return leaders

    def _without_surplus_ties(self, found: Pairings) -> Pairings:
        """The leaders without the unflagged ones that tie for the last places and lose by id.

        Thousands of works may tie, so this reads only their ids, before any notes are read.
        """
        places, flagged = Leaders(self.scope).places, found["score"] >= self.scope.flagged_score[found["shard"]]
        if flagged[places:].all():
            return found
        ids = np.empty(len(found), object)
        for shard in np.unique(found["shard"]):
            own = found["shard"] == shard
            ids[own] = self.scope.shards[shard].take_works(found["work"][own])["id"].to_pylist()
        flagged[np.lexsort((ids, -found["score"]))[:places]] = True
        return np.asarray(found[flagged])

    def _read(self, found: Pairings) -> dict[Address, Side]:
        works = {}
        for shard in np.unique(found["shard"]).tolist():
            rows = np.unique(found["work"][found["shard"] == shard]).tolist()
            for row, work in zip(rows, self.scope.shards[shard].take(rows), strict=True):
                works[shard, row] = self.scope.side(work)
        return works

    def _screened(self, ours: Side, found: Pairings, works: dict[Address, Side]) -> Screened:
        settings, query = self.scope.settings, ours.work
        ranked, itself, pairs = [], None, {}
        for shard, row, *pairing in found.tolist():
            work = works[shard, row].work
            pairs[work] = ScoredPair(ours, works[shard, row], self.scope.method, Pairing(*pairing))
            hit = replace(pairs[work].hit(self.scope.works[shard]), flag_evalue=settings.flag_evalue)
            if not is_same_work(query, work):
                ranked.append(hit)
            elif shard < self.scope.registered:
                itself = hit

        def passages(hit: Hit) -> tuple[Passage, ...]:
            return pairs[hit.work].passages()

        ranked.sort(key=lambda hit: (hit.evalue or 0, -hit.score, hit.work_id))
        ranked = [self.decisions.apply(relate(hit, itself.work if itself else None), passages) for hit in ranked]
        if itself:
            itself = replace(relate(itself), passages=passages(itself) if settings.evidence else ())
        return Screened(query, tuple(listing.choose(ranked, passages, settings)), itself)
