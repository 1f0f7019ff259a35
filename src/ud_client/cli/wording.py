"""The history's payloads in words."""

from ud_proto.api.payloads.history import AuditedChange, AuditedValue, AuditEntry, Named

ADMIN_TOKEN_LABEL = "(admin)"
_QUOTED_CHARS = 200
# An entry without a history behind it has a small number, and does not say how it was made.
_FIRST_TIME_NUMBER = 10**15


def label(named: Named) -> str:
    return named.path or named.id


def machine_name(machine: Named) -> str:
    return label(machine).rpartition("/")[2]


def who(entry: AuditEntry) -> str:
    nobody = ADMIN_TOKEN_LABEL if entry.via or entry.number < _FIRST_TIME_NUMBER else "(node)"
    ways = [
        *(["ldap"] if entry.interface == "ldap" else ()),
        *([f"key {entry.key}"] * bool(entry.key)),
    ]
    return (label(entry.actor) if entry.actor else nobody) + "".join(f" [{way}]" for way in ways)


def quoted(value: str) -> str:
    return repr(value) if len(value) <= _QUOTED_CHARS else f"{value[:_QUOTED_CHARS]!r}..."


def change_lines(change: AuditedChange) -> list[str]:
    """What happened to the object, and then each value."""
    lines = [] if change.kind in ("changed", "moved") else [str(change.kind)]
    if change.groups:
        lines[-1] += f" as a member of {' and '.join(map(label, change.groups))}"
    if change.name != change.old_name and change.name and change.old_name:
        lines.append(f"renamed from {change.old_name!r} to {change.name!r}")
    if change.parent and (change.parent != change.old_parent or not lines):
        source = f" from {label(change.old_parent)}" if change.old_parent else ""
        lines.append(f"placed under {label(change.parent)}{source}")
    if change.values:
        return lines + [
            _value_text(v) + (f": {v.reason}" if v.reason else "") for v in change.values
        ]
    links = (f"{k.attribute} {'+' if k.added else '-'}{label(k.target)}" for k in change.links)
    return [*lines, *change.attributes, *links]


def _value_text(value: AuditedValue) -> str:
    def text(held: str) -> str:
        return label(value.target) if value.target and value.target.id == held else quoted(held)

    name, old, new = value.attribute, value.old, value.new
    before, after = _meta_text(value.old_meta), _meta_text(value.new_meta)
    if value.withheld and not value.target:
        return f"{name} {'set' if new is not None else 'removed'}"
    if new is None:
        return f"{name} -{text(old or (value.target.id if value.target else ''))}{before}"
    if old is None:
        return f"{name} +{text(new)}{after}"
    if old == new and before != after:
        return f"{name} {text(new)}:{before or ' (no expiry)'} ->{after or ' (no expiry)'}"
    return f"{name} {text(old)}{before} -> {text(new)}{after}"


def _meta_text(meta: dict[str, list[str]] | None) -> str:
    return "".join(f" ({key} {', '.join(values)})" for key, values in (meta or {}).items())
