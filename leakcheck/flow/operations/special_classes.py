"""What Python itself gives a project's classes: operators, enumerations and named tuples."""

from __future__ import annotations

from leakcheck.flow.running.run import Site
from leakcheck.flow.state.values import (
    MISSING,
    Class,
    Function,
    Instance,
    LibraryObject,
    Map,
    Seq,
    Unknown,
    Value,
)

_OPERATOR_NAMES = {
    "+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod", "**": "pow",
    "@": "matmul", "&": "and", "|": "or", "^": "xor", "<<": "lshift", ">>": "rshift",
}  # fmt: skip
_ENUMERATIONS = {"enum.Enum", "enum.StrEnum", "enum.IntEnum"}
_OF_PLAIN_VALUES = {"enum.StrEnum", "enum.IntEnum", "builtins.str", "builtins.int"}


def overloaded(op: str, left: Value, right: Value, site: Site) -> Value:
    """The result of an operand's own method for the operator, or else `MISSING`."""
    for owner, other, prefix in ((left, right, ""), (right, left, "r")):
        name = f"__{prefix}{_OPERATOR_NAMES[op]}__"
        if isinstance(owner, Instance) and owner.cls.find(name) is not MISSING:
            return site.send(owner, name, other)
    return MISSING


def make_members(cls: Class) -> None:
    """If it is an enumeration. A member that is also text or a number is just that."""
    if _ENUMERATIONS.isdisjoint(cls.libraries):
        return
    members: dict[str, Value] = {}
    for name, value in list(cls.attrs.items()):
        if not name.startswith("_") and not isinstance(value, Function):
            if isinstance(value, Unknown) and value.maker == "enum.auto":
                value = name.lower() if "enum.StrEnum" in cls.libraries else len(members) + 1
            if _OF_PLAIN_VALUES.isdisjoint(cls.libraries):
                given, value = value, Instance(cls, LibraryObject("base", cls.name))
                value.attrs.update(name=name, value=given)
            cls.attrs[name] = members[name] = value
    cls.members = Map(members)


def members_by_value(members: Map) -> Map:
    listed = members.items.values()
    return Map({m.attrs["value"] if isinstance(m, Instance) else m: m for m in listed})


def as_tuple(instance: Instance) -> Seq | None:
    """Its fields in order, if it is a named tuple."""
    if "typing.NamedTuple" not in instance.cls.libraries:
        return None
    cls = instance.cls
    fields = (name for ancestor in reversed(cls.lineage) for name in ancestor.fields)
    return Seq((instance.attrs.get(name, cls.attrs.get(name)) for name in fields), "tuple")


def tuple_method(owner: Instance | Class, name: str, site: Site) -> Value:
    """What a method that every named tuple has gives, or else `MISSING`."""
    cls = owner if isinstance(owner, Class) else owner.cls
    if "typing.NamedTuple" not in cls.libraries:
        return MISSING
    if name == "_make" and isinstance(items := site.arg(0), Seq) and not items.open:
        return site.call(cls, *items.items)
    if name == "_replace" and isinstance(owner, Instance):
        return site.call(cls, **{**owner.attrs, **site.kwargs})
    return Map(dict(owner.attrs)) if name == "_asdict" else MISSING
