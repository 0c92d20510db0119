"""Which workloads and sets are the release of a commit or an image in one cluster, and whether it is all there."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import takewhile

from release_observer.api.names import SET_KIND, SET_LABEL
from release_observer.api.phases import ConditionType, Phase
from release_observer.api.record import Record
from release_observer.api.release_set import ReleaseSet
from release_observer.client.fleet.deployers import Deployer, Stage, Sync, image_set_by_hand
from release_observer.client.fleet.packed_sets import standing_failures
from release_observer.client.fleet.sought import Sought
from release_observer.client.fleet.survey import Survey
from release_observer.client.waiting.following import has_verdict
from release_observer.history.releases import Release
from release_observer.history.wording import shipped_by, short_image
from release_observer.sets.succession import rewritten_objects
from release_observer.sets.verdict import has_failed, listed, open_objects
from release_observer.text import clean
from release_observer.workloads.objects import Workload, WorkloadKey

QUIET = timedelta(seconds=5)
# A command makes its set when it ends. If it was killed, or the set was deleted, none comes.
_SET_PATIENCE = timedelta(minutes=10)
_GITOPS_TOOLS = ("argocd", "flux")
_MOST_NAMED = 5


@dataclass(frozen=True)
class Found:
    """A member. Without a record, it is for the command to judge."""

    record: Record | None
    workload: Workload | None
    # Whether the release is what the workload has now.
    live: bool = True


@dataclass
class Finding:
    members: dict[WorkloadKey, Found] = field(default_factory=dict)
    sets: list[ReleaseSet] = field(default_factory=list)
    # The deployers that have applied it, as they were then, and those of them that are at another commit by now.
    done: list[Deployer] = field(default_factory=list)
    gone_on: list[Deployer] = field(default_factory=list)
    # Each is a list of sentences: what is still to come, what a deployer failed at, and what took its place.
    awaited: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    overtaken: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def appeared(self) -> bool:
        return bool(self.members or self.sets or self.failures or self.overtaken or self.remarks)

    @property
    def whole(self) -> bool:
        return self.appeared and not self.awaited


class Search:
    """It remembers its earlier looks, so that what it has found stays the answer when the cluster moves on."""

    def __init__(self, sought: Sought) -> None:
        self._sought = sought
        self._members: dict[WorkloadKey, Found] = {}
        self._arrivals: dict[WorkloadKey, datetime] = {}
        # Those whose end a deployer tells, and its other objects.
        self._deployed: set[WorkloadKey] = set()
        # By title: the deployers that have a part in it, and those that have done it.
        self._concerned: set[str] = set()
        self._done: dict[str, Deployer] = {}
        # Those that an Argo CD hook has gated, and so will again.
        self._gated: set[WorkloadKey] = set()

    def look(self, survey: Survey) -> Finding:
        finding, sought = Finding(), self._sought
        claims = survey.claiming(sought) if sought.commit else {}
        marked = {key for key in survey.marked(sought) if key not in claims}
        # An image, or a commit of the application's own repository, is not what a deployer counts by.
        seeds = marked | {
            key
            for key, each in claims.items()
            if not _by_gitops(each) and survey.workloads.get(key) and survey.present(key) is each
        }
        self._follow_deployers(survey, seeds, claims, finding)
        for key in marked - self._deployed:
            self._admit(survey, key)
        for key in claims.keys() - self._deployed:
            self._admit(survey, key, claims[key])
        loose = self._members.keys() - self._deployed
        in_sets = self._find_sets(survey, loose, finding)
        finding.members = {key: found for key, found in self._members.items() if key not in in_sets}
        if loose - in_sets:
            self._await_quiet(survey, loose - in_sets, finding)
        if not finding.awaited:
            finding.failures += self._failed_gates(survey, to_explain=bool(finding.failures))
        finding.overtaken += (text for each in finding.sets for text in self._rewrites(survey, each))
        finding.done = list(self._done.values())
        if self._done and not (finding.members or finding.sets):
            finding.remarks.append(f"{', '.join(sorted(self._done))} applied it, and has no workload here")
        return finding

    def running(self, survey: Survey) -> set[WorkloadKey]:
        """The workloads that have the release now."""
        self.look(survey)
        return {key for key, found in self._members.items() if found.live}

    def _follow_deployers(
        self, survey: Survey, seeds: Collection[WorkloadKey], claims: dict[WorkloadKey, Release], finding: Finding
    ) -> None:
        owned = {
            each.title: {key for key, body in survey.bodies.items() if each.owns(key, body)}
            for each in survey.deployers
        }
        syncs = {each.title: self._sync_of(each, owned[each.title], seeds) for each in survey.deployers}
        # Flux's waves, and Argo CD's Applications of one branch, get to a commit one after another.
        at_it = (each for each in survey.deployers if any(self._sought.is_commit(*sync.commits) for sync in each.syncs))
        sources = {each.source for each in at_it if each.source}
        coming = {each.title for each in survey.deployers if each.source in sources}
        self._inherit(survey.deployers, syncs, coming)
        for deployer in survey.deployers:
            title, sync, keys = deployer.title, syncs[deployer.title], owned[deployer.title]
            if title in self._done and not sync:
                finding.gone_on.append(self._done[title])
            if title in self._done or not _in_scope(deployer, keys, survey):
                continue
            own_claims = {key: claims[key] for key in keys & claims.keys()}
            if sync:
                self._take(survey, deployer, sync, keys, own_claims, finding)
            elif self._sought.is_commit(*deployer.past):
                self._take_past(survey, deployer, own_claims, finding)
            elif title in coming:
                finding.awaited.append(f"{title} has not got to it")
            elif title in self._concerned or (own_claims and deployer.kind == "Application"):
                finding.overtaken.append(f"{title} went on to {_where(deployer)} before it had finished")
            else:
                continue
            self._concerned.add(title)
            self._deployed |= keys | deployer.others

    def _inherit(self, deployers: list[Deployer], syncs: dict[str, Sync | None], coming: set[str]) -> None:
        """A commit also reaches a deployer of another source, such as a chart's, through the one that applies it."""
        by_title = {each.title: each for each in deployers}
        parents = [each for each in deployers if each.title in coming]
        for parent in parents:
            above = syncs[parent.title]
            for child in (by_title[title] for title in (parent.children & by_title.keys()) - coming):
                coming.add(child.title)
                parents.append(child)
                syncs[child.title] = child.syncs[-1] if above and above.stage != Stage.UNDER_WAY else None

    def _sync_of(self, deployer: Deployer, keys: set[WorkloadKey], seeds: Collection[WorkloadKey]) -> Sync | None:
        by_commit = (sync for sync in deployer.syncs if self._sought.is_commit(*sync.commits))
        return next(by_commit, None) or (None if keys.isdisjoint(seeds) else deployer.syncs[0])

    def _take(
        self,
        survey: Survey,
        deployer: Deployer,
        sync: Sync,
        keys: set[WorkloadKey],
        claims: dict[WorkloadKey, Release],
        finding: Finding,
    ) -> None:
        applied = keys if sync.applied is None else keys & sync.applied
        for key in applied | claims.keys() | (keys & survey.marked(self._sought)):
            claim = claims.get(key)
            # A commit can be deployed again, and what it released the first time is no answer.
            if claim and claim.replaced and key not in applied and sync.stage == Stage.UNDER_WAY:
                continue
            # What has been edited since its success is judged as it stands.
            lost = claim and key in survey.workloads and _was_replaced_unproven(claim, survey.workloads[key])
            if claim and (lost or key not in applied):
                self._admit(survey, key, claim)
            elif editor := image_set_by_hand(survey.bodies[key]):
                finding.overtaken.append(f"{editor} has set another image on {key.kind}/{key.name} in {key.namespace}")
            else:
                self._admit(survey, key)
        message = clean(sync.message, 400)
        if sync.stage == Stage.UNDER_WAY:
            finding.awaited.append(f"{deployer.title} has not finished" + (f" ({message})" if message else ""))
        elif sync.stage == Stage.FAILED:
            finding.failures.append(f"{deployer.title} failed: {message}")
        elif missing := sorted(key for key in deployer.required if survey.covers(key) and key not in survey.bodies):
            finding.failures += (f"{key.kind}/{key.name} of {deployer.title} does not exist" for key in missing)
        elif not finding.overtaken:
            self._done[deployer.title] = deployer

    def _take_past(
        self, survey: Survey, deployer: Deployer, claims: dict[WorkloadKey, Release], finding: Finding
    ) -> None:
        """The deployer finished it, and has gone on. Only records can tell whether what it shipped still stands."""
        for key, claim in claims.items():
            self._admit(survey, key, claim)
        if not claims:
            finding.overtaken.append(f"{deployer.title} has gone on to {_where(deployer)}")

    def _admit(self, survey: Survey, key: WorkloadKey, claim: Release | None = None) -> None:
        """The release that `claim` names, or else the workload's present one. A member stays, but for a restart."""
        workload, known = survey.workloads.get(key), self._members.get(key)
        present = survey.present(key) if workload else None
        if known and not (known.live and known.workload and workload and _is_restart(known.workload, workload)):
            return
        if claim and claim is not present and not known:
            self._members[key] = Found(claim.record, workload, live=False)
        elif workload:
            # That an earlier commit once regressed says nothing of what stands.
            bygone = present and present.regressed and not present.lasting_regression and self._is_another(present)
            self._members[key] = Found(present.record if present and not bygone else None, workload)
        if (found := self._members.get(key)) and not known:
            # A record's time is cut to the second.
            came = found.record.metadata.creation_timestamp + timedelta(seconds=1) if found.record else survey.time
            self._arrivals[key] = came

    def _is_another(self, release: Release) -> bool:
        commit = release.source.commit if release.source else None
        return bool(self._sought.commit and commit) and not self._sought.is_commit(commit)

    def _find_sets(self, survey: Survey, loose: set[WorkloadKey], finding: Finding) -> set[WorkloadKey]:
        """The sets that name the commit or hold a member, a rerun's in place of the first. Returns what they cover."""
        names, stored = {}, {(each.namespace, each.name) for each in survey.sets}
        covered: set[WorkloadKey] = set()
        for key in loose:
            release = _release_of(survey, key, self._members[key])
            names[key] = {record.metadata.name for record in release.records} if release else set()
            for name in _promised_sets(release, survey.time):
                if (key.namespace, name) not in stored:
                    finding.awaited.append(f"the command that makes set {name} in {key.namespace} has not ended")
                    covered.add(key)
        commit = (self._sought.commit or "")[:7].encode()
        for packed in reversed(survey.sets):
            keys = {WorkloadKey(packed.namespace, *subject) for subject in packed.subjects}
            if not (keys & loose or packed.phase is None or (commit and commit in packed.text)) or not (
                found := packed.load()
            ):
                continue
            self._gated |= keys if "argocd.argoproj.io/hook" in found.metadata.annotations else set()
            held = {each.name for each in found.status.members} | {each.name for each in found.spec.members}
            holds = {key for key in loose if key.namespace == packed.namespace and names[key] & held}
            named = self._sought.is_commit(found.spec.source.commit if found.spec.source else None)
            chosen = named or (holds and found.status.holds(ConditionType.CURRENT) is not False)
            # With -l, a set that reaches beyond the labels would answer for too much.
            within = survey.selector is None or (holds and all(key in survey.bodies for key in _workloads_of(found)))
            core = holds | {WorkloadKey(packed.namespace, *subject) for subject in packed.core}
            rerun = core <= covered and (core or finding.sets)
            if chosen and within and not rerun:
                finding.sets.append(found)
                covered |= keys | holds
        return covered & loose

    def _rewrites(self, survey: Survey, ours: ReleaseSet) -> Iterable[str]:
        """A set's objects are judged as they stand, so another commit that mends one would pass for this one."""
        if not (self._sought.commit and ours.spec.objects) or has_failed(ours.status):
            return
        beside = [each for each in survey.sets if each.namespace == ours.metadata.namespace]
        subjects = {(each.kind, each.name) for each in ours.spec.objects}
        for packed in takewhile(lambda each: each.name != ours.metadata.name, reversed(beside)):
            if packed.subjects.isdisjoint(subjects) or not (later := packed.load()):
                continue
            same = self._sought.is_commit(later.spec.source.commit if later.spec.source else None)
            if not same and (rewritten := rewritten_objects(ours, later)):
                yield f"set {packed.name} in {packed.namespace} has since changed {listed(list(map(str, rewritten)))}"
                return

    def _failed_gates(self, survey: Survey, *, to_explain: bool) -> Iterable[str]:
        """Flux does not repeat what a set in the manifests says. A workload that fails tells its own cause."""
        for packed in standing_failures(survey.sets) if survey.selector is None else ():
            names = ((SET_KIND, packed.name), *packed.subjects)
            found = (
                packed.load() if any(WorkloadKey(packed.namespace, *each) in self._deployed for each in names) else None
            )
            if not (found and found.spec.selector and has_verdict(found)) or any(map(has_failed, found.status.members)):
                continue
            if to_explain or any(map(has_failed, open_objects(found.status.objects))):
                yield f"set {packed.name} in {packed.namespace} is {packed.phase}: {found.status.message}"

    def _await_quiet(self, survey: Survey, keys: set[WorkloadKey], finding: Finding) -> None:
        if gated := sorted(key for key in keys & self._gated if self._members[key].live):
            finding.awaited.append(f"the set that gates {gated[0].kind}/{gated[0].name} has not been made")
        elif survey.time - max(self._arrivals[key] for key in keys) < QUIET:
            finding.awaited.append("more workloads may follow")
        why = f" (you may not list {', '.join(survey.refused)})" if survey.refused else ""
        finding.remarks.append(
            f"no set, Application or Flux object says when {self._sought} is all there{why},"
            f" so it was taken as whole after {QUIET.seconds} s without a new workload"
        )


def what_is_there(survey: Survey, sought: Sought) -> list[str]:
    """For a release that has not appeared."""
    in_scope = (
        each
        for each in survey.deployers
        if _in_scope(each, {key for key, body in survey.bodies.items() if each.owns(key, body)}, survey)
    )
    lines = [f"{each.title} is at {_where(each)}" + _trouble(each) for each in in_scope][:_MOST_NAMED]
    stem = (sought.image or "").rpartition("/")[2].partition(":")[0].partition("@")[0]
    alike_first = sorted(survey.workloads.values(), key=lambda each: (stem not in str(each.template.images), each.key))
    for workload in alike_first[:_MOST_NAMED]:
        key, present = workload.key, survey.present(workload.key)
        images = ", ".join(image if sought.image else short_image(image) for _, image in workload.template.images[:3])
        shipped = f" ({text})" if present and (text := shipped_by(present)) else ""
        lines.append(f"{key.kind}/{key.name} in {key.namespace} has {images}{shipped}")
    if more := len(alike_first[_MOST_NAMED:]):
        lines.append(f"and {more} more workloads")
    if survey.refused:
        lines.append(f"you may not list {', '.join(survey.refused)}")
    return lines or ["there is no workload in the scope"]


def _in_scope(deployer: Deployer, keys: Collection[WorkloadKey], survey: Survey) -> bool:
    aims_here = survey.selector is None and survey.namespace in (None, deployer.destination)
    return bool(keys) or aims_here or any(map(survey.covers, deployer.listed))


def _where(deployer: Deployer) -> str:
    commits = next((sync.commits for sync in reversed(deployer.syncs) if sync.commits), frozenset())
    return ", ".join(f"commit {commit[:12]}" for commit in sorted(commits)) or "a revision that is no commit"


def _trouble(deployer: Deployer) -> str:
    sync = deployer.syncs[-1]
    return f" ({clean(sync.message, 300)})" if sync.stage != Stage.DONE and sync.message else ""


def _by_gitops(release: Release) -> bool:
    return (
        release.source is not None
        and release.source.tool in _GITOPS_TOOLS
        and not (release.change and release.change.commit)
    )


def _was_replaced_unproven(release: Release, workload: Workload) -> bool:
    successor = release.record.status.superseded_by
    restarted = successor and successor.fields and all("restartedAt" in each.path for each in successor.fields)
    healed = workload.template.has_digest(release.template_digest)
    return release.record.status.phase == Phase.SUPERSEDED and not (restarted or healed)


def _is_restart(before: Workload, after: Workload) -> bool:
    same = before.uid == after.uid and before.template.unstamped == after.template.unstamped
    return same and not before.template.same_as(after.template)


def _release_of(survey: Survey, key: WorkloadKey, found: Found) -> Release | None:
    if found.record is None:
        unchanged = (
            found.workload
            and key in survey.workloads
            and found.workload.template.same_as(survey.workloads[key].template)
        )
        return survey.present(key) if unchanged else None
    uid = found.record.metadata.uid
    return next((each for each in survey.releases(key) if any(one.metadata.uid == uid for one in each.records)), None)


def _promised_sets(release: Release | None, now: datetime) -> Iterable[str]:
    for record in release.records if release else ():
        if (name := record.metadata.labels.get(SET_LABEL)) and now - (record.status.finish_time or now) < _SET_PATIENCE:
            yield name


def _workloads_of(release_set: ReleaseSet) -> Iterable[WorkloadKey]:
    targets = (member.target for member in release_set.status.members if member.target)
    return (WorkloadKey(release_set.metadata.namespace, target.kind, target.name) for target in targets)
