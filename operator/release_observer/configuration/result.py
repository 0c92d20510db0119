"""The result for a changed ConfigMap or Secret, which is that of the workload it has reached least."""

from collections.abc import Sequence

from release_observer.api.configuration import (
    MAX_KEYS,
    MAX_MESSAGE,
    MAX_USERS,
    ConfigurationChange,
    ConfigurationUser,
    Reach,
)
from release_observer.configuration.changes import Change
from release_observer.configuration.reach import Finding
from release_observer.suggestions import Suggestion
from release_observer.text import cap

NOT_LOADED = "ConfigurationNotLoaded"
RESTART_LATER = "RestartLater"

_NAMED = 3
# The object's name is put before a message, and the command at its end must survive the cap.
_ROOM_FOR_A_NAME = 60
_ORDER = list(Reach)
_RESULTS = {
    Reach.MISSING: ("Failing", "ConfigurationMissing"),
    Reach.NOT_LOADED: ("NotLoaded", NOT_LOADED),
    Reach.UNKNOWN: ("Unverified", "ConfigurationUnknown"),
    Reach.IN_VOLUME: ("Unverified", "ConfigurationInVolume"),
    Reach.RESTART_LATER: ("Working", RESTART_LATER),
    Reach.RESTARTED: ("Working", "ConfigurationLoaded"),
    Reach.LOADED: ("Working", "ConfigurationLoaded"),
}


def result_of(
    change: Change, findings: Sequence[Finding], namespace: str, unlisted: Sequence[str] = ()
) -> ConfigurationChange | None:
    """None if there is nothing to tell. `unlisted` has the kinds of workload that may not be listed."""
    ordered = sorted(findings, key=lambda each: (_ORDER.index(each.reach), each.user.key))
    worst = [each for each in ordered if each.reach == ordered[0].reach]
    settled = not worst or worst[0].reach == Reach.LOADED
    # A new object, such as one with a hash in its name, is told of by the template that names it.
    is_news = bool(change.effective) and not change.created
    if settled and (not is_news or (not unlisted and not change.keys)):
        return None
    if unlisted and is_news and (not worst or _ORDER.index(worst[0].reach) > _ORDER.index(Reach.UNKNOWN)):
        state, reason = _RESULTS[Reach.UNKNOWN]
        message = f"you may not list {' or '.join(unlisted)}, so it is not known who uses it"
    elif worst:
        (state, reason), message = _RESULTS[worst[0].reach], _message(worst, namespace)
    else:
        state, reason, message = "Working", "ConfigurationUnused", f"no workload uses {listed(sorted(change.keys))}"
    carried = sorted({key for each in ordered for key in change.keys_for(each.user.key)})
    keys = sorted(change.keys) or carried
    return ConfigurationChange.model_validate(
        {
            "time": change.effective[-1].time if change.effective else max(each.time for each in change.earlier),
            "keys": keys[:MAX_KEYS],
            "omitted_keys": len(keys[MAX_KEYS:]) or None,
            "users": [
                ConfigurationUser(kind=each.user.key[0], name=each.user.key[1], result=each.reach)
                for each in ordered[:MAX_USERS]
            ],
            "carried_over": None if change.effective else True,
            "state": state,
            "reason": reason,
            "message": cap(message, MAX_MESSAGE),
        }
    )


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(cap(name, 80) for name in names[:_NAMED]) + more


def restart_command(kind: str, name: str, namespace: str) -> str:
    restart = Suggestion.RESTART_ROLLOUT if kind == "Rollout" else Suggestion.RESTART
    return restart.stored(namespace, name=f"{kind.lower()}/{name}")


def _message(findings: Sequence[Finding], namespace: str) -> str:
    first, users = findings[0], listed([str(each.user) for each in findings])
    details = listed(list(dict.fromkeys(detail for each in findings for detail in each.details)))
    restart = next((each.restart for each in findings if each.restart), None)
    late = restart and not restart.came and f", as {restart.controller} made no restart in {restart.waited_seconds}s"
    command = restart_command(*first.user.key, namespace)
    match first.reach:
        case Reach.MISSING:
            return f"the next Pod of {users} cannot start without {details}; put that back, or mend the template"
        case Reach.NOT_LOADED | Reach.RESTART_LATER:
            remedy = f"{late or ''}; restart {'each, as in' if findings[1:] else 'them with'} `{command}`"
            room = max(MAX_MESSAGE - _ROOM_FOR_A_NAME - len(remedy), _ROOM_FOR_A_NAME)
            return cap(f"the Pods of {users} still run with the old {details}", room) + remedy
        case Reach.UNKNOWN:
            return f"it may not have reached {users}: {first.details[0]}"
        case Reach.IN_VOLUME:
            return f"the files for {details} will change in the Pods of {users}, which may or may not read them again"
        case Reach.RESTARTED:
            return f"{restart.controller if restart else 'a controller'} restarted {users} for it"
    return f"no container of {users} is left with an old value"
